"""The words that attributes are named with."""

from dataclasses import dataclass

from vgse.atlas.colours import COLOURS


@dataclass(frozen=True)
class Vocabulary:
    """A name is one of `parts` or `scenery`, after a colour and a texture where those are clear."""

    parts: list[str]
    scenery: list[str]
    colours: list[str]
    textures: list[str]


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


BUILT_IN = Vocabulary(
    parts=_words(
        """circles, triangles, stars, squares, rings, spirals, grid, curves, spikes,
        petals, thin petals, broad petals, flower centre, stamens, florets, bell flowers, buds, stems, leaves, fruit,
        fur, feathers, scales, skin, shell, hair, face, eyes, animal head, beak, ears, antlers, long neck, animal body,
        legs, tail, wings, fins, insect legs,
        wheels, engine, fuselage, hull, sails, windows, roof, tower, handle, blade, dial, lens, keys, screen,
        strings, pipes, metal, wood, glass, fabric, pottery, furniture, statue, food, shoes, line drawing, lettering"""
    ),
    scenery=_words(
        """grass, foliage, trees, sky, water, soil, sand, rocks, road, wall, room, shadow, blur, backdrop,
        diagonal edge"""
    ),
    colours=list(COLOURS),
    textures=_words("plain, striped, dotted, checked, ruffled, spiky, furry, veined, glossy"),
)
