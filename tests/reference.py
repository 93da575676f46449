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
    marks = {str(item): grade if grade >= 0 else "pooled" for item, grade in truth.items()}
    truth = {item: grade for item, grade in marks.items() if grade != "pooled"}
    slots, seen = [], set()  # for each rank a grade, "pooled" without one, "?" or "empty"
    for item in items:
        fresh = item is not None and str(item) not in seen
        slots.append("empty" if item is None else marks.get(str(item), "?") if fresh else "?")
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
    values = [one for one in values if not math.isnan(one)]
    if name.startswith("gm_") and not parameters.get("log"):
        return math.prod(map(math.exp, values)) ** (1 / len(values))
    return sum(values) / len(values) if values else math.nan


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
            "hits": len(self.hits),
        }[over]

    def judged(self, depth=None):
        return sum(not isinstance(slot, str) for slot in self.top[:depth])

    def found(self, depth):
        return sum(rank <= depth for rank, _ in self.hits)

    def unjudged(self):
        return max(self.size("listed") - self.judged(), 0)

    def ndcg_at(self, depth):
        own = [hit for hit in self.hits if hit[0] <= depth]
        best = [pair for pair in enumerate(self.best, 1) if pair[0] <= depth]
        return share(*(discounted(pairs, "linear", "standard") for pairs in (own, best)))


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


def f_measure(user, weight=1):
    p, r = share(len(user.hits), user.size("k")), share(len(user.hits), len(user.best))
    return share((1 + weight) * p * r, r + weight * p)


def utility(user, hit=1, other=-1, missed=0):
    found = len(user.hits)
    return hit * found + other * (user.size("listed") - found) + missed * (len(user.best) - found)


def infap(user):
    total = 0.0
    for relevant_above, (rank, _) in enumerate(user.hits):
        judged = user.judged(rank - 1)
        pooled = judged + user.top[: rank - 1].count("pooled")
        above = share(pooled, rank - 1) * (relevant_above + 1e-5) / (judged + 2e-5)
        total += 1 / rank + (rank - 1) / rank * above
    return share(total, len(user.best))


def rbp_residual(user, p=0.8, tail="always"):
    if not (user.listed if tail == "always" else user.unjudged()):
        return 0.0
    unknown = [at for at, slot in enumerate(user.top) if isinstance(slot, str)]
    return (1 - p) * sum(p**at for at in unknown) + p ** len(user.top)


def iprec(user, recall=0.5, rounding="nearest"):
    needed = int(recall * len(user.best) + {"nearest": 0.5, "up": 0.9}[rounding])
    ranks = range(1, len(user.top) + 1)
    return max((user.found(rank) / rank for rank in ranks if user.found(rank) >= needed), default=0)


def rprec_mult(user, times=2):
    depth = int(times * len(user.best) + 0.9)
    return share(user.found(depth), depth)


def ndcg_rel(user):
    missed = len(user.best) - len(user.hits)
    total = sum(user.ndcg_at(rank) for rank, _ in user.hits) + missed * user.ndcg_at(math.inf)
    return share(total, len(user.best))


def rndcg(user):
    depths = [sum(other >= grade for other in user.best) for grade in set(user.best)]
    if user.size("listed") >= len(user.best) + 2:
        depths.append(math.inf)
    return share(sum(map(user.ndcg_at, depths)), len(depths))


def normalized_gain(user, gain="linear"):
    best, total, own = [gain_of(grade, gain) for grade in user.best], 0.0, 0.0
    for rank, grade in user.hits:
        own += gain_of(grade, gain)
        due = sum(max(one, 1) for one in (best + [0] * rank)[:rank])
        total += gain_of(grade, gain) / math.log2(2 + due - own)
    return share(total, sum(best))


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
    "f_measure": f_measure,
    "set_map": lambda user: (
        share(len(user.hits), user.size("listed")) * share(len(user.hits), len(user.best))
    ),
    "utility": utility,
    "num_ret": lambda user: user.size("listed"),
    "num_rel": lambda user: user.size("capped"),
    "num_nonrel_judged_ret": lambda user: user.judged() - len(user.hits),
    "first_hit": lambda user: user.hits[0][0] if user.hits else math.nan,
    "infap": infap,
    "rbp_residual": rbp_residual,
    "unjudged": lambda user: share(user.unjudged(), user.size("k")),
    "iprec": iprec,
    "11pt_avg": lambda user, **more: sum(iprec(user, n / 10, **more) for n in range(11)) / 11,
    "rprec_mult": rprec_mult,
    "ndcg_rel": ndcg_rel,
    "rndcg": rndcg,
    "normalized_gain": normalized_gain,
    "binary_gain": lambda user: normalized_gain(user, "binary"),
    "gm_map": lambda user, log=False: math.log(max(average_precision(user), 1e-5)),
    "gm_bpref": lambda user, log=False: math.log(max(bpref(user), 1e-5)),
}
