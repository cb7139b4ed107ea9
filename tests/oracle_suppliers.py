"""The supplier attacks written the slow, obvious way. They share no code with the package."""

import math
from collections import Counter, defaultdict
from itertools import combinations


def notice(row):
    size = row.amount > 0, math.floor(math.log10(abs(row.amount)))
    return row.buyer, getattr(row, "category", None), row.date[:7], size


def supplier_rounds(ledger):
    buyers, months, total = defaultdict(set), defaultdict(set), defaultdict(float)
    notices = defaultdict(set)
    for row in ledger.itertuples():
        notices[row.supplier].add(notice(row))
        buyers[row.supplier].add(row.buyer)
        months[row.supplier].add(row.date[:7])
        total[row.supplier] += row.amount
    periods, spend = len(set().union(*months.values())), {s: max(amount, 0) for s, amount in total.items()}
    facts = [
        lambda s: len(buyers[s]),
        lambda s: frozenset(buyers[s]),
        lambda s: math.ceil(4 * len(months[s]) / periods),
        lambda s: (total[s] > 0, math.floor(math.log10(abs(total[s])))),
    ]
    rounds = []
    for known in range(1, 6):
        prints = {s: tuple(fact(s) for fact in facts[:known]) for s in buyers}
        alone = [s for s in buyers if list(prints.values()).count(prints[s]) == 1]
        if known == 5:
            twins = {s: [o for o in buyers if o != s and buyers[o] == buyers[s]] for s in buyers}
            alone = [s for s in buyers if any(all(one not in notices[o] for o in twins[s]) for one in notices[s])]
        edges = sum(len(buyers[s]) for s in alone) / sum(map(len, buyers.values()))
        rounds.append([len(alone), len(alone) / len(buyers), edges, sum(spend[s] for s in alone) / sum(spend.values())])
    return rounds


def unlinked_spend(ledger, exact_amounts):
    """The share of spend that one contract leads to, with a pseudonym per row. Amounts are positive."""
    rows, found = list(ledger.itertuples()), 0
    for row in rows:
        cell = [other for other in rows if notice(other)[:2] == notice(row)[:2]]
        own = [other.amount for other in cell if other.supplier == row.supplier]
        nearly_all = len(own) > 1 and sum(own) > 0.9 * sum(other.amount for other in cell)
        alone = sum(notice(other) == notice(row) for other in cell) == 1
        found += row.amount if nearly_all or (alone and exact_amounts) else 0
    return found / ledger["amount"].sum()


def smallest_crowd(published):
    """The fewest pseudonyms of an exported file that share a set of buyers and a row."""
    named, crowds = published[published["supplier"] != "other"], defaultdict(set)
    for supplier, rows in named.groupby("supplier"):
        for row in rows.drop(columns="supplier").itertuples(index=False):
            crowds[frozenset(rows["buyer"]), row].add(supplier)
    return min(map(len, crowds.values()))


def pinned(ledger, named):
    """The mean chance that so many of a supplier's buyers fit nobody else."""
    sets = [set(buyers) for _, buyers in ledger.groupby("supplier")["buyer"]]
    chances = []
    for own in sets:
        subsets = list(combinations(own, min(named, len(own))))
        chances.append(sum(sum(set(subset) <= other for other in sets) == 1 for subset in subsets) / len(subsets))
    return sum(chances) / len(sets)


def named_across(ledgers, by_contract):
    """For each ledger, the suppliers that are named in it alone, or through a link to their pseudonym in another."""
    buyers, notices, traits = defaultdict(set), defaultdict(set), defaultdict(set)
    for number, ledger in enumerate(ledgers):
        for row in ledger.itertuples():
            buyer, category, month, size = notice(row)
            buyers[number, row.supplier].add(buyer)
            notices[number, row.supplier].add((number, notice(row)))
            traits[number, row.supplier] |= {(buyer, category, size, month)[:known] for known in range(1, 5)}
    holders = Counter(trait for its in traits.values() for trait in its)

    def squared(these):
        return sum(math.log1p(len(traits) / holders[trait]) ** 2 for trait in these)

    def likest(one, number):
        alike = {
            other: squared(traits[one] & its) / math.sqrt(squared(traits[one]) * squared(its))
            for other, its in traits.items()
            if other[0] == number
        }
        best = [other for other, likeness in alike.items() if likeness > max(max(alike.values()) - 1e-9, 0)]
        return best[0] if len(best) == 1 else None

    def alone(groups):
        for group in groups:
            twins = [o for o in groups if o != group and [buyers[p] for p in o] == [buyers[p] for p in group]]
            theirs = set().union(*(notices[one] for twin in twins for one in twin))
            if not twins or (by_contract and any(notices[one] - theirs for one in group)):
                yield group

    named = {one for n in range(len(ledgers)) for (one,) in alone([(one,) for one in traits if one[0] == n])}
    for first, second in combinations(range(len(ledgers)), 2):
        pairs = [(one, likest(one, second)) for one in traits if one[0] == first]
        pairs = [(one, other) for one, other in pairs if other and likest(other, first) == one]
        named |= {end for one, other in alone(pairs) if one[1] == other[1] for end in (one, other)}
    return [{name for n, name in named if n == number} for number in range(len(ledgers))]
