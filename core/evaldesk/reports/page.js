const controls = ["state", "group", "words"].map((id) => document.getElementById(id));
const [state, group, words] = controls;
const cases = [...document.getElementById("cases").children];
// Only a case's own texts are searched, and not the page's words around them.
const ownTexts = (element) => [...element.querySelectorAll(".own")];
const texts = cases.map((each) => ownTexts(each).map((own) => own.textContent).join("\n").toLowerCase());
const sought = () => words.value.trim().toLowerCase();

function filter() {
  const allows = (choice, value) => choice.selectedIndex === 0 || choice.value === value;
  cases.forEach((each, index) => {
    each.hidden = !(allows(state, each.dataset.state) && allows(group, each.dataset.group) && texts[index].includes(sought()));
  });
  document.getElementById("shown").value = `${cases.filter((each) => !each.hidden).length} of ${cases.length}`;
  markMatches();
}

function markMatches() {
  const marks = new Highlight();
  const pattern = new RegExp(sought().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  for (const own of sought() ? cases.filter((each) => each.open && !each.hidden).flatMap(ownTexts) : []) {
    const walker = document.createTreeWalker(own, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      for (const match of walker.currentNode.data.matchAll(pattern)) {
        const range = new Range();
        range.setStart(walker.currentNode, match.index);
        range.setEnd(walker.currentNode, match.index + match[0].length);
        marks.add(range);
        for (let fold = own.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
      }
    }
  }
  CSS.highlights.set("found", marks);
}

function writeAddress() {
  const chosen = controls.filter((control) => control.value).map((control) => [control.id, control.value]);
  history.replaceState(null, "", `#${new URLSearchParams(chosen)}`);
  filter();
}

function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const control of controls) {
    control.value = asked.get(control.id) ?? "";
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  }
  const linked = document.getElementById(location.hash.slice(1));
  if (cases.includes(linked)) linked.open = true;
  filter();
  if (cases.includes(linked)) linked.scrollIntoView();
  else if (controls.some((control) => control.value)) document.getElementById("all-cases").scrollIntoView();
}

for (const control of controls) control.addEventListener("input", writeAddress);
for (const each of cases) each.addEventListener("toggle", () => sought() && markMatches());
addEventListener("hashchange", readAddress);
readAddress();
