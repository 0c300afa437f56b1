"""Which days a room's people have off."""

from collections.abc import Iterable

from msgspec import Struct

from occedge.errors import ConfigError, did_you_mean


class DaysOff(Struct, frozen=True):
    """Days are ordinals, as `date.toordinal` gives them, and Monday is weekday 0."""

    weekend: frozenset[int] = frozenset({5, 6})
    holidays: frozenset[int] = frozenset()

    def weekday(self, ordinal: int) -> int:
        """A public holiday counts as the last day of the weekend."""
        return max(self.weekend) if ordinal in self.holidays else (ordinal - 1) % 7

    def is_off(self, ordinal: int) -> bool:
        return self.weekday(ordinal) in self.weekend


def days_off_in(place: str | None, years: Iterable[int]) -> DaysOff:
    """The weekend and public holidays of a country, "DE", or of one of its regions, "DE-BY".

    >>> from datetime import date
    >>> epiphany = date(2026, 1, 6).toordinal()
    >>> days_off_in("de-by", [2026]).is_off(epiphany), days_off_in("DE", [2026]).is_off(epiphany)
    (True, False)
    """
    if not place:
        return DaysOff()
    import holidays

    country, _, region = place.strip().upper().replace("_", "-").partition("-")
    if country not in holidays.registry.EntityLoader.get_country_codes():
        raise ConfigError(
            f'holidays: there is no country "{country}". Give its ISO 3166 code, such as DE, GB or US, '
            "and for a region's own holidays add its code: DE-BY."
        )
    if region:
        regions = {name.upper(): name for name in holidays.country_holidays(country).subdivisions}
        if region not in regions:
            remedy = did_you_mean(region, regions.values()) if regions else f'Give "{country}" alone.'
            raise ConfigError(f'holidays: {country} has no region "{region}". {remedy}')
        region = regions[region]
    calendar = holidays.country_holidays(country, subdiv=region or None, years=years)
    return DaysOff(frozenset(calendar.weekend), frozenset(day.toordinal() for day in calendar))
