"""Column names that writers and readers share."""


def attribute_columns(count: int) -> list[str]:
    return [f"a{number}" for number in range(count)]
