"""Models, scored over their whole catalogue."""

import gzip

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import rankgauge as rg
from benchmarks import peers
from benchmarks.data import cached, evaluation, real, scaled
from benchmarks.race import Apart, Costs, Faster, Race, Side

AT_10 = ("precision@10", "map@10", "ndcg@10")
USERS, ITEMS, FACTORS = 20_000, 50_000, 64
ROUNDING = 1e-4  # float32 products differ with the tile's shape, which can swap close scores


def als(scale):
    train, truth = clicks(scale)
    model = trained(f"als-{train.shape[0]}.npz", train)
    yield beside_implicit("ALS on long-tailed clicks", model, train, truth, Faster(35, 60))


def movietweetings(scale):
    import pandas as pd

    past, future = (pd.read_csv(real("movietweetings", name)) for name in ("train.csv", "test.csv"))
    users, items = (pd.Index(past.iloc[:, column].unique()) for column in (0, 1))

    def matrix(table):
        rows, columns = users.get_indexer(table.iloc[:, 0]), items.get_indexer(table.iloc[:, 1])
        known = (rows >= 0) & (columns >= 0)  # implicit can score nothing else
        return interactions(rows[known], columns[known], (len(users), len(items)))

    train, truth = matrix(past), matrix(future)
    model = trained("als-movietweetings.npz", train)
    yield beside_implicit("ALS on MovieTweetings", model, train, truth, Faster())


def gowalla(scale):
    yield beside_implicit("ALS on Gowalla, k = 20", *on_gowalla(), Faster(14, 30), 20)


def top_k(scale):
    model, train, truth = on_gowalla()
    users = np.arange(train.shape[0])

    def described(items, scores):
        """What both sides must agree on."""
        first = items.reshape(-1, 20)[:1000]
        hits = truth[users[:1000].repeat(20), first.ravel()]
        return {"mean score": scores.mean(dtype=np.float64), "precision@20": hits.mean()}

    def ours():
        lists = rg.top_k(model, k=20, train=train, threads=1)
        return described(lists["item"], lists["score"])

    theirs = Side(lambda: described(*model.recommend(users, train, N=20)))
    title, against = "top_k of ALS on Gowalla, k = 20", "implicit's recommend"
    yield Race(title, Side(ours), against, theirs, Faster(8, 20), tolerance=ROUNDING)


def on_gowalla():
    def matrix(name):
        with gzip.open(real("gowalla", name), "rt") as file:
            lines = [np.array(line.split(), np.int64) for line in file]
        rows = np.concatenate([line[:1].repeat(len(line) - 1) for line in lines])
        return interactions(rows, np.concatenate([line[1:] for line in lines]), (29_858, 40_981))

    train, truth = matrix("train.txt.gz"), matrix("test.txt.gz")
    return trained("als-gowalla.npz", train, alpha=20), train, truth


def unprunable(scale):
    users, items, train, truth = leaning(scaled(10_240, scale), 51_200, 64, 2.57)
    for title, metrics, target in (
        ("unit-length factors, width 64", ["ndcg@10"], Faster(6, 15)),
        ("the same, with coverage@10", ["ndcg@10", "coverage@10"], Faster(2.5, 4)),
    ):
        yield beside_product(title, users, items, train, truth, metrics, target)


def wide(scale):
    inputs = leaning(scaled(2_048, scale), 102_400, 384, 4.25)
    yield beside_product("unit-length factors, width 384", *inputs, ["ndcg@10"], Faster(2.5, 5))
    queries, documents, _, truth = inputs
    yield beside_product(
        "embeddings by cosine, width 384",
        queries,
        documents,
        None,
        truth,
        ["ndcg@10"],
        Faster(2.5, 5),
    )


def unscreenable(scale):
    """Factors whose scores int8 cannot tell apart, beside the same call without screening."""
    for kind in AWKWARD:
        yield Race(
            f"whole lists, {kind}",
            Apart(awkward_job, scale, kind),
            "the float tiles",
            Apart(awkward_job, scale, kind, environment={"RANKGAUGE_INSTRUCTIONS": "float"}),
            Costs(1.2),
            tolerance=0,
        )


AWKWARD = {
    "one huge coordinate": lambda items: items + 100 * np.eye(1, FACTORS, dtype=np.float32),
    "nearly equal items": lambda items: items[0] + items / 100,
    "ten distinct items": lambda items: items[np.arange(len(items), dtype=np.int64) % 10],
}


def awkward_job(scale, kind):
    users, items, train, truth = leaning(scaled(2_048, scale), 51_200, FACTORS, 2.57)
    model = rg.Factors(users, AWKWARD[kind](items))
    return evaluation(model, truth, ["ndcg@10", "coverage@10"], train=train)


def leaning(n_users, n_items, width, lean):
    """Unit-length items, so that norms prune nothing, and users with 20 seen and one relevant.

    A user is noise plus `lean` times the relevant item, which sets the hit rate at 10: 0.14 for
    2.57 among 51,200 items, and 0.70 for 4.25 among 102,400.
    """
    random = np.random.default_rng(0)
    items = random.standard_normal((n_items, width), np.float32)
    items /= np.linalg.norm(items, axis=1, keepdims=True)
    relevant = random.integers(n_items, size=n_users)
    users = random.standard_normal((n_users, width), np.float32) + lean * items[relevant]
    seen = (relevant[:, None] + random.integers(1, n_items, (n_users, 20))) % n_items
    rows, shape = np.arange(n_users, dtype=np.int64), (n_users, n_items)
    train = interactions(rows.repeat(20), seen.ravel(), shape)
    return users, items, train, interactions(rows, relevant, shape)


def beside_product(title, users, items, train, truth, metrics, target):
    """Without `train`, the vectors are embeddings."""

    def multiply():
        tile = np.empty((256, 512), np.float32)
        for first_user in range(0, len(users), 256):
            block = users[first_user : first_user + 256]
            for first_item in range(0, len(items), 512):
                part = items[first_item : first_item + 512]
                np.matmul(block, part.T, out=tile[: len(block), : len(part)])
        return {}

    def expected():
        seen = csr_matrix(truth.shape, dtype=np.float32) if train is None else train
        means = peers.implicit_means(as_implicit(users, items), seen, truth, 10)
        return {"ndcg@10": means["ndcg@10"]}

    model = rg.Embeddings(users, items) if train is None else rg.Factors(users, items)
    ours = Side(evaluation(model, truth, metrics, train=train))
    return Race(title, ours, "the bare product", Side(multiply), target, expected, ROUNDING)


def beside_implicit(title, model, train, truth, target, k=10):
    metrics = [f"{name}@{k}" for name in ("precision", "map", "ndcg")]
    ours = Side(evaluation(model, truth, metrics, train=train, like="implicit"))
    theirs = Side(lambda: peers.implicit_means(model, train, truth, k))
    return Race(title, ours, "implicit", theirs, target, tolerance=ROUNDING)


def als_job(scale, threads):
    train, truth = clicks(scale)
    model = trained(f"als-{train.shape[0]}.npz", train)
    return evaluation(model, truth, AT_10, threads, train=train)


def random_job(scale, threads):
    users, items, train, truth = leaning(scaled(USERS, scale), 51_200, FACTORS, 2.57)
    return evaluation(rg.Factors(users, items), truth, AT_10, threads, train=train)


def clicks(scale):
    """About 50 past and 10 future clicks a user: half on anything, half within one of 50 tastes.

    Popularity falls as 1 / (rank + 9), in the catalogue and within each taste.
    """
    users, tastes, draws = scaled(USERS, scale), 50, 70
    random = np.random.default_rng(0)

    def long_tailed(count):
        weights = 1 / (np.arange(count) + 10)
        return random.choice(count, (users, draws), p=weights / weights.sum())

    own = long_tailed(ITEMS // tastes) * tastes + random.integers(tastes, size=(users, 1))
    chosen = np.where(random.random((users, draws)) < 0.5, own, long_tailed(ITEMS))
    chosen = random.permutation(ITEMS)[chosen]  # an id says nothing about popularity

    def matrix(part):
        return interactions(np.arange(users).repeat(part.shape[1]), part.ravel(), (users, ITEMS))

    train, future = matrix(chosen[:, 12:]), matrix(chosen[:, :12])
    return train, future - future.multiply(train)


def interactions(rows, columns, shape):
    matrix = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def random_factors(users, items):
    random = np.random.default_rng(0)
    vectors = random.standard_normal((items, FACTORS), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return random.standard_normal((users, FACTORS), np.float32), vectors


def trained(name, train, alpha=10):
    from implicit.cpu.als import AlternatingLeastSquares

    def fit(path):
        model = AlternatingLeastSquares(FACTORS, regularization=0.05, alpha=alpha, random_state=0)
        model.fit(train, show_progress=False)
        np.savez(path, users=model.user_factors, items=model.item_factors)

    with np.load(cached(name, fit)) as saved:
        return as_implicit(saved["users"], saved["items"])


def as_implicit(users, items):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1):  # else it warns, in the race with two threads
        model = AlternatingLeastSquares(FACTORS, num_threads=1)
    model.user_factors, model.item_factors = users, items
    return model
