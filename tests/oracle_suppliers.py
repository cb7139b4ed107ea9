"""The supplier attacks written the slow, obvious way. They share no code with the package."""

import math
from collections import Counter, defaultdict
from itertools import combinations


def notice(row):
    """Return what a contract notice says of a payment."""
    size = row.amount > 0, math.floor(math.log10(abs(row.amount)))
    return row.buyer, getattr(row, "category", None), row.date[:7], size


def supplier_rounds(ledger):
    """Return, for each round, the unique suppliers and their shares of suppliers, links and spend."""
    buyers = defaultdict(set)
    months = defaultdict(set)
    total = defaultdict(float)
    notices = defaultdict(set)
    for row in ledger.itertuples():
        notices[row.supplier].add(notice(row))
        buyers[row.supplier].add(row.buyer)
        months[row.supplier].add(row.date[:7])
        total[row.supplier] += row.amount
    periods = len(set().union(*months.values()))
    spend = {supplier: max(amount, 0) for supplier, amount in total.items()}
    facts = [
        lambda supplier: len(buyers[supplier]),
        lambda supplier: frozenset(buyers[supplier]),
        lambda supplier: math.ceil(4 * len(months[supplier]) / periods),
        lambda supplier: (total[supplier] > 0, math.floor(math.log10(abs(total[supplier])))),
    ]
    rounds = []
    for known in range(1, 6):
        prints = {supplier: tuple(fact(supplier) for fact in facts[:known]) for supplier in buyers}
        alone = [supplier for supplier in buyers if list(prints.values()).count(prints[supplier]) == 1]
        if known == 5:
            twins = {
                supplier: [other for other in buyers if other != supplier and buyers[other] == buyers[supplier]]
                for supplier in buyers
            }
            alone = [
                supplier
                for supplier in buyers
                if any(
                    all(contract not in notices[other] for other in twins[supplier]) for contract in notices[supplier]
                )
            ]
        edges = sum(len(buyers[supplier]) for supplier in alone) / sum(map(len, buyers.values()))
        rounds.append(
            [
                len(alone),
                len(alone) / len(buyers),
                edges,
                sum(spend[supplier] for supplier in alone) / sum(spend.values()),
            ]
        )
    return rounds


def unlinked_spend(ledger, exact_amounts):
    """Return the share of spend that one contract leads to, with a pseudonym per row. Amounts are positive."""
    rows = list(ledger.itertuples())
    exposed = 0
    for row in rows:
        cell = [other for other in rows if notice(other)[:2] == notice(row)[:2]]
        own = [other.amount for other in cell if other.supplier == row.supplier]
        nearly_all = len(own) > 1 and sum(own) > 0.9 * sum(other.amount for other in cell)
        alone = sum(notice(other) == notice(row) for other in cell) == 1
        exposed += row.amount if nearly_all or (alone and exact_amounts) else 0
    return exposed / ledger["amount"].sum()


def smallest_crowd(published):
    """Return the fewest pseudonyms of an exported file that share a set of buyers and a row."""
    named = published[published["supplier"] != "other"]
    crowds = defaultdict(set)
    for supplier, rows in named.groupby("supplier"):
        for row in rows.drop(columns="supplier").itertuples(index=False):
            crowds[frozenset(rows["buyer"]), row].add(supplier)
    return min(map(len, crowds.values()))


def pinned(ledger, named):
    """Return the mean chance that so many of a supplier's buyers fit nobody else."""
    sets = [set(buyers) for _, buyers in ledger.groupby("supplier")["buyer"]]
    chances = []
    for own in sets:
        subsets = list(combinations(own, min(named, len(own))))
        chances.append(sum(sum(set(subset) <= other for other in sets) == 1 for subset in subsets) / len(subsets))
    return sum(chances) / len(sets)


def named_across(ledgers, by_contract):
    """Return, for each ledger, the suppliers that are named in it alone, or through a link to another."""
    buyers = defaultdict(set)
    notices = defaultdict(set)
    traits = defaultdict(set)
    for number, ledger in enumerate(ledgers):
        for row in ledger.itertuples():
            buyer, category, month, size = notice(row)
            buyers[number, row.supplier].add(buyer)
            notices[number, row.supplier].add((number, notice(row)))
            traits[number, row.supplier] |= {(buyer, category, size, month)[:known] for known in range(1, 5)}
    holders = Counter(trait for held in traits.values() for trait in held)

    def squared(these):
        return sum(math.log1p(len(traits) / holders[trait]) ** 2 for trait in these)

    def likest(pseudonym, number):
        alike = {
            other: squared(traits[pseudonym] & other_traits)
            / math.sqrt(squared(traits[pseudonym]) * squared(other_traits))
            for other, other_traits in traits.items()
            if other[0] == number
        }
        best = [other for other, likeness in alike.items() if likeness > max(max(alike.values()) - 1e-9, 0)]
        return best[0] if len(best) == 1 else None

    def alone(groups):
        for group in groups:
            twins = [
                rival
                for rival in groups
                if rival != group and [buyers[end] for end in rival] == [buyers[end] for end in group]
            ]
            theirs = set().union(*(notices[member] for twin in twins for member in twin))
            if not twins or (by_contract and any(notices[member] - theirs for member in group)):
                yield group

    named = {left for n in range(len(ledgers)) for (left,) in alone([(left,) for left in traits if left[0] == n])}
    for first, second in combinations(range(len(ledgers)), 2):
        pairs = [(left, likest(left, second)) for left in traits if left[0] == first]
        pairs = [(left, other) for left, other in pairs if other and likest(other, first) == left]
        named |= {end for left, other in alone(pairs) if left[1] == other[1] for end in (left, other)}
    return [{name for n, name in named if n == number} for number in range(len(ledgers))]
