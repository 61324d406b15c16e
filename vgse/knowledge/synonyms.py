"""The everyday words of descriptions, and the words of a run's names that they stand for."""


def _table(text: str) -> dict[str, list[str]]:
    """From entries such as `rufous, chestnut = brown, orange`, which end at a semicolon or a line's end."""
    sides = (entry.split("=") for entry in text.strip().replace("\n", ";").split(";"))
    return {
        word.strip(): [one.strip() for one in right.split(",")] for left, right in sides for word in left.split(",")
    }


TRAIT_SYNONYMS = _table(
    """
    gray, silver, slate, ash, charcoal = grey; sooty, dusky = grey, black; ivory, snowy = white
    tan, cream, beige, sandy, fawn, khaki, ochre = buff; chocolate, bronze = brown; tawny = buff, brown
    rufous, chestnut, rust, cinnamon, russet, copper, ginger = brown, orange; amber, peach, apricot = orange
    scarlet, crimson, ruby, vermilion = red; maroon, burgundy = red, purple; gold, golden, lemon = yellow
    emerald, lime = green; navy, azure, indigo, cobalt, cerulean = blue; turquoise, teal, cyan = blue, green
    violet, lavender, lilac, mauve = purple; magenta, fuchsia = pink, purple; rosy, salmon = pink
    iridescent = green, purple; olive = green; buff = brown
    striped, streaked, barred, banded = striped, streaked, barred, banded
    spotted, dotted, speckled, mottled = spotted, dotted, speckled, mottled
    """
)
PART_SYNONYMS = _table(
    """
    bill, beak, mandible = beak, bill; cap, crest, forehead = crown, head; face, cheek, mask = face, head
    crown = head, face
    head, hood = crown, forehead, face, cheek, nape, throat
    throat, chin, bib, gorget = throat, neck; nape, collar = nape, neck
    neck = neck, throat, nape; breast, chest = breast, chest; belly, abdomen, flank, vent = belly, abdomen
    underparts, under parts, underside, below, underneath = breast, chest, belly, flank, abdomen
    upperparts, upper parts, above = back, rump, shoulder, wing; back, mantle, rump = back
    wing, shoulder = wing
    wingtip, wing tip, primaries = wing tip; leg, foot, feet, paw = legs, feet, paws; tail = tail
    leaf, leaves, foliage = leaves, leaf; stem, stalk = stem, stalk; petal = petals; eye = eye
    centre, center, middle, disc, disk = centre, stamens; tyre, tire = wheel; snout, muzzle, nose = snout, muzzle, nose
    """
)
WHOLE_OBJECT = (
    *("body", "plumage", "feathers", "coat", "fur", "skin", "overall", "over", "throughout", "colour", "color"),
    *("bird", "songbird", "flower", "bloom", "blossom", "plant", "animal", "fish", "insect", "object", "one"),
)
MARKINGS = ("bar", "band", "stripe", "streak", "spot", "dot", "speckle", "patch", "edge", "tip", "marking")
NEGATIONS = frozenset({"no", "not", "never", "without", "lacks", "lack", "lacking", "neither", "nor"})
FILLERS = frozenset(
    (
        *("a", "an", "the", "and", "or", "to", "with", "but", "it", "its", "is", "are", "has", "have", "this", "they"),
        *("all", "mostly", "mainly", "largely", "entirely", "completely", "very", "some", "any", "of", "in", "on"),
        *("bright", "dark", "pale", "light", "deep", "dull", "vivid", "rich", "pure", "solid", "plain", "glossy"),
        *("small", "large", "big", "tiny", "long", "short", "upper", "lower", "otherwise"),
    )
)
