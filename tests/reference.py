"""The metrics as plain loops over one user, written from their definitions and sharing no code."""

import math
from itertools import groupby, permutations, product


def ordered(scores, ties="id"):
    """Turn (item, score) pairs into a list."""
    if ties == "id":
        scores = sorted(scores, key=lambda pair: str(pair[0]).encode(), reverse=True)
    return [item for item, _ in sorted(scores, key=lambda pair: -pair[1])]


def all_orders(scores):
    blocks = groupby(sorted(scores, key=lambda pair: -pair[1]), key=lambda pair: pair[1])
    for choice in product(*(list(permutations(block)) for _, block in blocks)):
        yield [item for block in choice for item, _ in block]


def value(name, items, truth, k=None, min_grade=None, judged_only=False, **parameters):
    """Score one list, in which None is an empty slot, against {item: grade}."""
    truth = {str(item): grade for item, grade in truth.items() if grade >= 0}
    slots, seen = [], set()  # a grade, "unjudged" or "empty" for each rank
    for item in items:
        fresh = item is not None and str(item) not in seen
        slots.append("empty" if item is None else truth.get(str(item), "?") if fresh else "?")
        seen.add(None if item is None else str(item))
    if judged_only:
        slots = [slot for slot in slots if not isinstance(slot, str)]

    def is_relevant(grade):
        return not isinstance(grade, str) and (
            grade > 0 if min_grade is None else grade >= min_grade
        )

    user = User()
    user.k, user.top = k, slots[:k]
    user.hits = [(rank, grade) for rank, grade in enumerate(user.top, 1) if is_relevant(grade)]
    user.best = sorted(filter(is_relevant, truth.values()), reverse=True)
    user.not_relevant = len(truth) - len(user.best)
    user.listed = sum(slot != "empty" for slot in slots)
    return FORMULAS[name](user, **parameters)


def mean(name, lists, truth, k=None, **parameters):
    """Average by our default rules: over the users with something relevant."""
    users = [user for user, grades in truth.items() if any(grade > 0 for grade in grades.values())]
    values = [value(name, lists.get(user, []), truth[user], k, **parameters) for user in users]
    return sum(values) / len(values)


class User:
    def size(self, over):
        k, relevant = self.k, len(self.best)
        listed = min(self.listed, k or math.inf)
        return {
            "k": k or listed,
            "relevant": relevant,
            "capped": min(k or math.inf, relevant),
            "listed": listed,
            "listed_capped": min(listed, relevant),
        }[over]


def share(part, whole):
    return part / whole if whole else 0.0


def gain_of(grade, gain):
    return {"binary": 1, "linear": grade, "exp": 2**grade - 1}[gain]


def discounted(pairs, gain, discount):
    total = 0.0
    for rank, grade in pairs:
        total += gain_of(grade, gain) / math.log2(
            rank + 1 if discount == "standard" else max(rank, 2)
        )
    return total


def f1(user):
    p, r = share(len(user.hits), user.size("k")), share(len(user.hits), len(user.best))
    return share(2 * p * r, p + r)


def average_precision(user, over="relevant"):
    return share(sum(n / rank for n, (rank, _) in enumerate(user.hits, 1)), user.size(over))


def ndcg(user, gain="linear", discount="standard", ideal="capped"):
    best = (user.best + user.best[-1:] * user.size(ideal))[: user.size(ideal)]
    return share(
        discounted(user.hits, gain, discount), discounted(enumerate(best, 1), gain, discount)
    )


def rbp(user, p=0.8, gain="binary"):
    total = sum(gain_of(grade, gain) * p ** (rank - 1) for rank, grade in user.hits)
    return (1 - p) * total / gain_of(user.best[0], gain) if user.hits else 0.0


def err(user, max_grade=4):
    total, still_reading = 0.0, 1.0
    for rank, grade in user.hits:
        stops = (2**grade - 1) / 2**max_grade
        total += still_reading * stops / rank
        still_reading *= 1 - stops
    return total


def bpref(user):
    total, relevant = 0.0, len(user.best)
    for n, (rank, _) in enumerate(user.hits):
        above = sum(not isinstance(slot, str) for slot in user.top[: rank - 1]) - n
        total += 1 - share(min(above, relevant), min(user.not_relevant, relevant))
    return share(total, relevant)


def auc(user):
    good = [rank for rank, _ in user.hits]
    bad = [rank for rank in range(1, len(user.top) + 1) if rank not in good]
    if good and not bad:
        return 1.0
    return share(sum(g < b for g in good for b in bad), len(good) * len(bad))


FORMULAS = {
    "precision": lambda user, over="k": share(len(user.hits), user.size(over)),
    "recall": lambda user, over="relevant": share(len(user.hits), user.size(over)),
    "f1": f1,
    "hits": lambda user: len(user.hits),
    "hit_rate": lambda user: float(bool(user.hits)),
    "r_precision": lambda user: share(
        sum(rank <= len(user.best) for rank, _ in user.hits), len(user.best)
    ),
    "judged": lambda user, over="listed": share(
        sum(not isinstance(slot, str) for slot in user.top), user.size(over)
    ),
    "map": average_precision,
    "mrr": lambda user: 1 / user.hits[0][0] if user.hits else 0.0,
    "bpref": bpref,
    "auc": auc,
    "dcg": lambda user, gain="linear", discount="standard": discounted(user.hits, gain, discount),
    "ndcg": ndcg,
    "rbp": rbp,
    "err": err,
}
