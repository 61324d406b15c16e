"""The least data that the stages from `cluster` on can work with."""

from vgse.errors import InputError
from vgse.knowledge.coverage import LEAST_COVERED
from vgse.store.index import Index
from vgse.store.spec import RunSpec


def check_classes(index: Index) -> None:
    if index.classes and sum(index.seen) < LEAST_COVERED:
        raise InputError(
            f"{index.data}: too few seen classes: {sum(index.seen)}. At least {LEAST_COVERED} are needed, so "
            "that validation can hold one out."
        )


def check_patches(spec: RunSpec, patches: int) -> None:
    """A run with parts needs no such check, as it finds fewer attributes in fewer pictures."""
    index, attributes = spec.index, spec.settings.cluster.attributes
    if patches < attributes and not spec.has_parts:
        raise InputError(
            f"{index.data}: too few images: {patches} patches to learn from, for {attributes} attributes. Add images, "
            f"or use --set cluster.attributes={max(2, patches // 10)}."
        )
