"""Words that any two English texts share, and that so show nothing of where a text came from."""

_SMALL = """
a about all also am an and any anything are as assist at be been before but by can cannot could d do does don each else
for from further has have help here how i if in into is it its just know let like ll m may me more must my need no not
of on once one only or other our out please provide re s should so some sorry such sure t than thank thanks that the
their them then there these they this those to up us ve want was we were what when where which who why will with would
you your
"""
_EVERYDAY = """
able above accept access account across act action active actual add additional address admin after again against age
agent ago agree ahead allow almost alone along already although always amount another answer anyone apologies apologise
apologize app appear apply approval approve area around arrive article ask assistant attach available average avoid away
back bad balance base baseline basic because become begin behind below best better between big bill birth body book both
brief bring build business buy call cancel cancelled candidate card care case category cause certain change channel
charge chat check choice choose city class clear click client close code column come comment common company compare
complete concise condition confirm consider contact contain content context continue conversation copy correct cost
count country create credit critical currency current custom customer daily data database date day dear decide decision
decline default delay delete deliver delivery department describe description detail did differ different direct disable
discount document done down draft due during early easy edit either email empty enable end enough ensure enter entry
error escalate even event ever every everything exact example except exist expect expire explain extra fail failure
false fast feature fee feel few field file final find fine finish first fix flaky follow form format found free friendly
full function general get give go good got great greet group guide had handle happy hard he hello helpful her hey hi
high him his history hold home hour however image import important inactive incident include info inform information
input instead instruction interest internal invalid invariant invoice issue item join judge keep key kind label language
large last late later latest learn least leave left less level limit line link list little location log long look low
made mail main make manage manager many matter maximum maybe mean medium member mention message method might minimum
minute miss mobile mode model money month most move much name never new next none normal note nothing notice now null
number object off offer office often okay old open option optional order original otherwise output over overturn own
owner page paid part pass password pay payment pending people per percent perhaps person phone place plan point policy
polite possible post prefer preference premium present previous price primary priority private problem process product
profile prompt public purchase put quantity query question quick rate rather read ready real reason receipt receive
recent record reference refund refuse regards region regress reject relevant remember remove repeat replace reply report
request require reset resolution resolve respond response restore result return review reviewer right role row rubric
rule run safe safety said sale same sample save say score scorer search second section see seem select send sent service
session set setting share she ship shipped shipping shop short show side sign simple since single size small something
soon source speak special specific standard start state status stay step still stock stop store street string subject
submit subscription success suggest suite summarise summarize summary support system table take target task team tell
term test text thing think third though three through ticket tier time title today tomorrow tone too tool top topic
total track transfer treat true try turn two type unable unchanged under understand unfortunately unit unknown unless
until update upon usage use user usual valid value verdict verify version very via view visit wait waive warn way week
welcome well whatever whether while whole within without withdrawn word work write wrong year yes yesterday yet
monday tuesday wednesday thursday friday saturday sunday
january february march april june july august september october november december
"""
SMALL_WORDS = frozenset(_SMALL.encode().split())
_WORDS = SMALL_WORDS.union(_EVERYDAY.encode().split())
_ENDINGS = (b"s", b"ed", b"ing", b"ly")


def is_everyday(word: bytes) -> bool:
    """Of one in lower case."""
    if word in _WORDS:
        return True
    stems = (word.removesuffix(ending) for ending in _ENDINGS) if word.endswith(_ENDINGS) else ()
    return any(len(stem) > 2 and stem != word and (stem in _WORDS or stem + b"e" in _WORDS) for stem in stems)
