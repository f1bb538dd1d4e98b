const [state, group, words, shown] = ["state", "group", "words", "shown"].map((id) => document.getElementById(id));
const cases = [...document.getElementById("cases").children];
const texts = cases.map((each) => each.textContent.toLowerCase());

function filter() {
  const sought = words.value.trim().toLowerCase();
  const allows = (choice, value) => choice.selectedIndex === 0 || choice.value === value;
  cases.forEach((each, index) => {
    each.hidden = !(allows(state, each.dataset.state) && allows(group, each.dataset.group) && texts[index].includes(sought));
  });
  shown.value = `${cases.filter((each) => !each.hidden).length} of ${cases.length}`;
}

for (const control of [state, group, words]) control.addEventListener("input", filter);
filter();
