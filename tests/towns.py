"""Towns where people keep the same hours, and nobody has a relationship."""

import numpy as np
from makers import Village


def _three_shifts(village, who, places, chance, days_each, spread_min):
    """Each is in one of three teams, which move on to the next shift every few days."""
    shift = (village.rng.integers(3, size=(len(who), 1)) + np.arange(village.days) // days_each) % 3
    for turn in range(3):
        village.habit(who, places, 6.5 + 8 * turn, chance * (shift == turn), spread_min)
    return village


def neighbours_on_a_rota(seed, size=600):
    """Seen only as they get home."""
    village = Village(size, 112, seed, side_m=220 * size**0.5)
    return _three_shifts(village, village.everyone, village.homes, 0.75, 3, 12)


def scattered_shift_workers(seed, size=600):
    """A third are on a rota, with few of their kind nearby. The rest work by day."""
    village = Village(size, 112, seed, side_m=500 * size**0.5)
    by_day = village.everyone[:, None] % 3 > 0
    who = village.everyone[::3]
    return _three_shifts(village.live(present=by_day), who, village.homes[who], 0.9, 7, 8)


def small_crews(seed, size=600):
    """Crews of 3 to 11 at depots of their own: on two days in eight, at weekends, or for one week in four."""
    village = Village(size, 112, seed, side_m=450 * size**0.5).live()
    day = np.arange(village.days)
    duties = [day // 2 % 4 == seed % 4, village.weekday > 4, (day // 7 % 4 == 1) & (village.weekday < 5)]
    for number, crew in enumerate(np.split(np.arange(10, 73), np.cumsum(np.arange(3, 11)))):
        hour = village.rng.uniform(4, 23)
        village.habit(crew, village.spots(1), hour, 0.9 * duties[(number + seed) % 3], 5)
    return village


def crews_on_changing_shifts(seed, size=600):
    """Three crews of 3 to 6 take turns at each plant, for a week of mornings, of evenings and of nights."""
    village = Village(size, 112, seed, side_m=450 * size**0.5).live()
    week = np.arange(village.days) // 7
    for number, plant in enumerate(village.spots(4)):
        staff = 20 * number + 10 + np.arange(3 * (3 + number))
        for turn in range(3):
            on_duty = ((staff[:, None] + week) % 3 == turn) & (village.weekday < 5)
            village.habit(staff, plant, 6 + 8 * turn, 0.9 * on_duty, 7)
    return village


def alternate_weeks(seed, size=600):
    """Half are in town for one week in two or in three, and leave no trace in the others."""
    village = Village(size, 168, seed, side_m=450 * size**0.5)
    cycle = village.rng.choice([1, 1, 2, 3], (size, 1))
    return village.live(present=(np.arange(village.days) // 7 + village.rng.integers(6, size=(size, 1))) % cycle == 0)


def office_weeks(seed, size=600):
    """Small offices, where each comes in on time for one week in two or in three."""
    village = Village(size, 168, seed, side_m=450 * size**0.5).live(working=False)
    week = np.arange(village.days) // 7 + village.rng.integers(6, size=(size, 1))
    comes_in = (week % village.rng.choice([2, 3], (size, 1)) == 0) & (village.weekday < 5)
    return village.habit(village.everyone, village.spots(size // 12)[village.everyone // 12], 9, 0.9 * comes_in, 8)


def short_stayers(seed, size=600):
    """Most live here for one month of four, and are seen now and then throughout."""
    village = Village(size, 112, seed, side_m=450 * size**0.5)
    staying = np.arange(village.days) // 28 == village.rng.integers(4, size=(size, 1))
    return village.live(present=np.where(staying | (village.everyone[:, None] % 10 == 0), 1, 0.04))


def visitors(seed, size=600):
    """Each is here for 5 to 14 days, and goes from a hotel by way of a station to a site."""
    village = Village(size, 112, seed, side_m=450 * size**0.5)
    day = np.arange(village.days) - village.rng.integers(village.days, size=(size, 1))
    here = (day >= 0) & (day < village.rng.integers(5, 15, (size, 1)))
    village.homes = village.spots(15)[village.rng.integers(15, size=size)]
    stations = village.spots(3)[village.rng.integers(3, size=size)]
    return village.live(present=here).habit(village.everyone, stations, village.rng.normal(8, 0.5, size), 0.7 * here)


def commuters_by_turns(seed, size=600):
    """Four days on and four off, or two and four: by way of a station to work, and home at a set hour."""
    village = Village(size, 112, seed, side_m=450 * size**0.5)
    on_days = village.rng.choice([2, 4], (size, 1))
    on_duty = (np.arange(village.days) + village.rng.integers(24, size=(size, 1))) % (on_days + 4) < on_days
    leaves = village.rng.normal(7, 0.5, size)
    village.habit(village.everyone, village.spots(4)[village.rng.integers(4, size=size)], leaves, 0.8 * on_duty)
    village.habit(village.everyone, village.spots(40)[village.rng.integers(40, size=size)], leaves + 0.7, 0.9 * on_duty)
    village.habit(village.everyone, village.homes, leaves + 13, 0.8 * on_duty)
    return village.habit(village.everyone, village.homes, 16, 0.6 * ~on_duty, 150)


def weekend_teams(seed, size=600):
    """Teams of 5 to 9 who work on Saturdays, or on every other weekend."""
    village = Village(size, 140, seed, side_m=450 * size**0.5).live()
    duties = [village.weekday == 5, np.arange(village.days) % 14 > 11]
    for number, team in enumerate(np.split(np.arange(10, 45), [5, 11, 18, 26])):
        village.habit(team, village.spots(1), village.rng.uniform(6, 18), 0.85 * duties[(number + seed) % 2], 10)
    return village


def logged_all_shift(seed, size=300):
    """Four watches of five at each of three stations, logged hourly through shifts of 8 hours."""
    village = Village(size, 84, seed, side_m=450 * size**0.5)
    village.live(working=village.everyone[:, None] >= 70)
    staff = np.arange(10, 70)
    stations = village.spots(3)
    turn = (np.arange(village.days) // 2 + staff[:, None]) % 4
    row, day = np.nonzero((turn < 2) & (village.rng.random(turn.shape) < 0.9))
    begins = day * 1440 + 360 + 480 * turn[row, day] + village.rng.normal(0, 10, len(row))
    for hour in range(8):
        village.add(staff[row], stations[row // 20], begins + 60 * hour)
    return village


TOWNS = [
    neighbours_on_a_rota,
    scattered_shift_workers,
    small_crews,
    crews_on_changing_shifts,
    alternate_weeks,
    office_weeks,
    short_stayers,
    visitors,
    commuters_by_turns,
    weekend_teams,
    logged_all_shift,
]
