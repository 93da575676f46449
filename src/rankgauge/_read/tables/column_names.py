"""The names that people give their columns, and what each says about its content."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal[
    "user", "query", "item", "ranked", "wanted", "score", "rank", "distance", "grade", "rating"
]

_ID = "(?:ids?|idx|index|no|key|uuid)"
_USERS = "user|customer|cust|client|visitor|member|shopper|reviewer|account|person|profile"
_QUERIES = "query|qry|question|topic"
_ITEMS = (
    "item|movie|film|article|product|prod|doc|document|passage|corpus|chunk|track|song|book|video|"
    "business|anime|game|news|recipe|artist|content|context|node|job|offer|listing|hotel|venue"
)
_RANKED = "retriev|recommend|predict|rerank|ranked|ranking|returned|recs?(?![a-z])|top|result|hits"
_WANTED = (
    "relevant|ground ?truth|truth|true|gold|positive|expected|reference|actual|target|correct|"
    "qrels|gt(?![a-z])|held ?out|purchased|clicked"
)

# For each kind, the names that are sure of it, then those that hold it when no sure one is there.
_PATTERNS: dict[Kind, tuple[str, ...]] = {
    "user": (
        f"(?:{_USERS}){_ID}|user|customer|uid|id(?:{_USERS})|(?:{_QUERIES}){_ID}|qid|topic",
        f"(?:{_USERS})(?:name)?|users|(?:session|playlist|impression|request|search|srch){_ID}?",
    ),
    "query": (f"(?:{_QUERIES})(?:text)?|queries|questions|userinput",),
    "item": (
        f"(?:{_ITEMS}){_ID}|items?|iid|id(?:{_ITEMS})",
        f"pid|did|sku|asin|parentasin|isbn|aid|(?:{_ITEMS})s?|item(?:list|name)",
    ),
    "score": (
        "scores?|predictions?|preds?|similarity|sim|prob|probability|proba",
        "[a-z0-9]*(?:scores?|similarity)|score[a-z0-9]*|pred(?:icted)?(?:rating|relevance)|ypred|"
        "est|estimate|logits?|confidence|cosine|bm25",
    ),
    "rank": ("ranks?|position|rnk", "pos|ranking|(?:item|doc|rec|pred|predicted|result)rank"),
    "distance": ("[a-z0-9]*distances?|dists?|l2|l2dist|euclidean|(?:cos|cosine)dist",),
    "grade": (
        "relevances?|rel|grades?|labels?",
        "relevancy|relevance(?:score|grade|label|level|judge?ment)s?|(?:is)?relevant|"
        "judge?ments?|qrel|gain",
    ),
    "rating": (
        "ratings?|stars|overall",
        "[a-z]*rating|counts?|weights?|plays|playcount|clicks?|clicked|quantity|views|purchases|"
        "value|target|ytrue",
    ),
}
_SIDES: dict[Kind, str] = {
    "ranked": f"(?:^| )(?:{_RANKED})",
    "wanted": f"(?:^| )(?:{_WANTED})",
}
_HOLDS_ITEMS = f"(?:^| )(?:{_ITEMS}|p?id|docid|list)s?$"
_ALONE = (
    "predictions?|predicted|preds?|recommendations?|recommended|recs|retrieved|ranked|rankings?|"
    "results|hits|top(?:k|n|[0-9]+)|relevant|groundtruths?|truth|gold|positives?|expected|actuals?|"
    "targets?|labels?|qrels"
)
_DESCRIBES = (
    "time|date|title|text|name|genre|categor|tag|content|passage|document|chunk|snippet|meta|"
    "embedding|vector|feature|price|reason|type|^(?:sims|probs|probabilities|similarities)$"
)
_ANSWERS = "(?:answer|source|evidence)ids?|citations?"
_ID_OR_TIME = (
    rf"(?<!pa)(?<!val)id$|\b{_ID}$|timestamp|"
    r"\b(?:ts|(?:date)?time|date|hour|(?:week)?day|dow|week|month)\b"
)
_TRAITS = r"title|text|name|genre|categor|brand|price|cost|\b(?:year|type|url|at|condition)\b"
_SYSTEMS = "(?:model|system|run|algo|algorithm|method|recommender)(?:name|id|tag)?|runtag"
_NUMBERS: tuple[Kind, ...] = ("score", "rank", "distance", "grade", "rating")


@lru_cache(maxsize=256)  # a name is tried against every kind in turn
def plain(name: str) -> str:
    """A name without its case and spacing, nor the type that RecBole appends to it."""
    bare = re.sub(r":(?:token|float)(?:_seq)?$", "", name.lower())
    return "".join(filter(str.isalnum, bare))


@lru_cache(maxsize=1024)
def fit(name: str, kind: Kind) -> int:
    """How well a name fits a kind of column: 2 for surely, 1 for possibly, 0 for not at all.

    "ranked" and "wanted" are items that the name itself puts on the side of the rankings
    (retrieved_ids) or of the truth (relevant_ids).
    """
    if kind in _SIDES:
        words = _words(name)
        if not re.search(_SIDES[kind], words) or words.startswith("topic"):
            return 0
        return 2 if re.search(_HOLDS_ITEMS, words) else 1
    bare = plain(name)
    return next((2 - i for i, p in enumerate(_PATTERNS[kind]) if re.fullmatch(p, bare)), 0)


def may_be_items(name: str) -> bool:
    """Whether this is a name such as "prediction", which holds items where no other column does."""
    return bool(re.fullmatch(_ALONE, plain(name)))


def names_a_list(name: str) -> bool:
    """Whether the name suggests several items to a cell."""
    return may_be_items(name) or plain(name).endswith(("s", "list"))


def names_negatives(name: str) -> bool:
    return bool(re.fullmatch(f"neg(?:ative)?s?(?:{_ITEMS}|sample)?s?{_ID}?", plain(name)))


def names_a_number(name: str) -> bool:
    """Whether this is a usual name for a score, a rank, a grade or the like."""
    return any(fit(name, kind) for kind in _NUMBERS)


def may_rival_items(name: str, is_list: bool) -> bool:
    """Whether a column beside a list of items could hold other items, rather than describe them."""
    bare = plain(name)
    if not is_list:
        return bare.endswith("ids") or bool(re.fullmatch(_ANSWERS, bare))
    return bare.endswith("ids") or not (names_a_number(name) or re.search(_DESCRIBES, bare))


def names_a_judgment(name: str) -> bool:
    """Whether this is a name such as "esci_label", whose cells may say what is not relevant."""
    ends = ("label", "relevance", "grade", "judgment", "judgement")
    return bool(fit(name, "grade")) or _words(name).rpartition(" ")[2] in ends


def describes(name: str) -> bool:
    """Whether this is a name such as "title" or "price". Values that belie it still count."""
    return bool(re.search(_TRAITS, _words(name)) or re.search(_ID_OR_TIME, _words(name)))


def names_a_system(name: str) -> bool:
    return bool(re.fullmatch(_SYSTEMS, plain(name)))


def is_usual(name: str) -> bool:
    """Whether this name tells what its column holds."""
    if len(name) > 40:
        return False
    sided = fit(name, "ranked") == 2 or fit(name, "wanted") == 2
    return sided or may_be_items(name) or any(fit(name, kind) for kind in _PATTERNS)


def is_index(name: str) -> bool:
    """Whether this is what pandas, R or a spreadsheet calls its row numbers."""
    return plain(name) in ("", "unnamed0", "index", "indexlevel0", "row", "rowid")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall("[a-z0-9]+", spaced.lower()))
