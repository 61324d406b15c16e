"""The words that attributes are named with."""

from dataclasses import dataclass, field

from vgse.regions.colours import COLOURS

PLAIN = "plain"


@dataclass(frozen=True)
class Vocabulary:
    """A name is a noun, after a colour and a texture where those are clear. `backdrops` is scenery without detail."""

    parts: list[str]
    scenery: list[str] = field(default_factory=list)
    backdrops: list[str] = field(default_factory=list)
    colours: list[str] = field(default_factory=list)
    textures: list[str] = field(default_factory=list)

    @property
    def nouns(self) -> list[str]:
        return self.parts + self.scenery + self.backdrops


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


BUILT_IN = Vocabulary(
    parts=_words(
        """circles, triangles, stars, squares, rings, spirals, grid, curves, bristles,
        petals, thin petals, broad petals, flower centre, stamens, florets, bell flowers, buds, stems, leaves, fruit,
        fur, feathers, scales, skin, shell, hair, face, eyes, animal head, beak, ears, antlers, long neck,
        legs, tail, wings, fins, thin legs,
        wheels, engine, fuselage, hull, sails, windows, roof, tower, handle, blade, dial, lens, keys, screen,
        strings, pipes, metal, wood, glass, fabric, pottery, furniture, statue, food, shoes, line drawing, lettering"""
    ),
    scenery=_words("grass, foliage, trees, water, soil, sand, rocks, road, room"),
    backdrops=_words("sky, wall, shadow, blur, backdrop, diagonal edge"),
    colours=list(COLOURS),
    textures=_words(f"{PLAIN}, striped, dotted, checked, ruffled, spiky, furry, veined, glossy"),
)
