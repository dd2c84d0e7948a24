"""Each link metric, beside its value by brute force.

A user has a ranking, which may hold fillers and repeats, and a weight for each
true item.
"""
import itertools
import math
from statistics import fmean

import torch

from torch_geometric import metrics as M

ITEMS = 6
CATEGORY = [0, 1, 1, 2, 2, 2]
POPULARITY = [5, 1, 0, 7, 2, 9]


def mean(values):
    return fmean(list(values) or [0])


def gains(ranking, truth):
    return [
        0 if item in ranking[:i] else truth.get(item, 0)
        for i, item in enumerate(ranking)
    ]


def of_users(score):
    """Averages over the users who have a true item."""
    return lambda users, k: mean(
        score(gains(ranking, truth), [*truth.values()], k)
        for ranking, truth in users if truth)


def of_rankings(score):
    return lambda users, k: score([[item for item in ranking if item >= 0]
                                   for ranking, _ in users], k)


def recall(hits, truth, k):
    return sum(hits) / sum(truth)


def average_precision(hits, truth, k):
    return sum(hit * mean(hits[:i + 1])
               for i, hit in enumerate(hits)) / min(len(truth), k)


def ndcg(hits, truth, k):
    def dcg(values):
        return sum(x / math.log2(i + 2) for i, x in enumerate(values))

    return dcg(hits) / dcg(sorted(truth, reverse=True)[:k])


def diversity(rankings, k):
    return mean(1 - sum(CATEGORY[i] == CATEGORY[j]
                        for i, j in itertools.permutations(ranking, 2)) /
                max(k * (k - 1), 1) for ranking in rankings)


def personalization(rankings, k):
    sets = [set(ranking) for ranking in rankings if ranking]
    return mean(1 - len(a & b) / math.sqrt(len(a) * len(b))
                for a, b in itertools.combinations(sets, 2))


SAMPLES = {
    'LinkPredPrecision':
    (M.LinkPredPrecision, of_users(lambda hits, _, k: sum(hits) / k)),
    'LinkPredRecall': (M.LinkPredRecall, of_users(recall)),
    'LinkPredRecall (weighted)':
    (lambda k: M.LinkPredRecall(k, True), of_users(recall)),
    'LinkPredF1':
    (M.LinkPredF1,
     of_users(lambda hits, truth, k: 2 * sum(hits) / (k + len(truth)))),
    'LinkPredMAP': (M.LinkPredMAP, of_users(average_precision)),
    'LinkPredNDCG': (M.LinkPredNDCG, of_users(ndcg)),
    'LinkPredNDCG (weighted)':
    (lambda k: M.LinkPredNDCG(k, True), of_users(ndcg)),
    'LinkPredMRR':
    (M.LinkPredMRR,
     of_users(lambda hits, *_: 1 / (hits.index(1) + 1) if any(hits) else 0)),
    'LinkPredHitRatio':
    (M.LinkPredHitRatio, of_users(lambda hits, *_: any(hits))),
    'LinkPredCoverage':
    (lambda k: M.LinkPredCoverage(k, ITEMS),
     of_rankings(lambda rankings, k: len(set().union(*rankings)) / ITEMS)),
    'LinkPredDiversity':
    (lambda k: M.LinkPredDiversity(k, torch.tensor(CATEGORY)),
     of_rankings(diversity)),
    'LinkPredPersonalization':
    (lambda k: M.LinkPredPersonalization(k, batch_size=3),
     of_rankings(personalization)),
    'LinkPredAveragePopularity':
    (lambda k: M.LinkPredAveragePopularity(k, torch.tensor(POPULARITY)),
     of_rankings(lambda rankings, k: mean(
         mean(POPULARITY[i] for i in ranking)
         for ranking in rankings if ranking))),
}  # yapf: disable

UNSAMPLED = {
    'it is a base class': 'LinkPredMetric',
    'each metric is checked inside one too': 'LinkPredMetricCollection',
}
