"""Coupled HMMs the slow and obvious way: every path written out, in float64."""

import itertools

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from billetscan.inspection.chmm import Chmm, transition_shapes


def random_model(random, chains, states, mixtures=2, features=2):
    def distributions(shape):
        return random.dirichlet(np.ones(shape[-1]), shape[:-1]) if shape[-1] else np.empty(0)

    shape = (chains, states, mixtures, features)
    return Chmm(
        start=distributions(shape[:2]),
        **{name: distributions(table) for name, table in transition_shapes(chains, states).items()},
        weights=distributions(shape[:3]),
        means=random.normal(0, 1.5, shape),
        variances=random.uniform(0.3, 2, shape),
    )


def random_windows(random, model, count, steps, absent_share=0.0):
    windows = random.normal(0, 2, (count, steps, model.chains, model.features)).astype(np.float32)
    windows[random.random(windows.shape[:3]) < absent_share] = np.nan
    return windows


def parents(states, chain):
    """The states, out of [..., chain], that index this chain's transition table."""
    return tuple(np.moveaxis(states[..., max(chain - 1, 0) : chain + 2], -1, 0))


def log_components(model, window):
    """[step, chain, state, component]"""
    densities = norm.logpdf(window[:, :, None, None, :].astype(float), model.means, np.sqrt(model.variances))
    with np.errstate(divide="ignore"):
        return np.log(model.weights) + densities.sum(axis=-1)


def log_emissions(model, window):
    """[step, chain, state]"""
    absent = np.isnan(window).any(axis=-1, keepdims=True)
    return np.where(absent, 0, logsumexp(log_components(model, window), axis=-1))


def all_paths(model, steps):
    """[path, step, chain]"""
    choices = itertools.product(range(model.states), repeat=steps * model.chains)
    return np.array(list(choices)).reshape(-1, steps, model.chains)


def path_scores(model, window, paths):
    """The log probability of the window together with each path."""
    emissions = log_emissions(model, window)
    scores = np.zeros(len(paths))
    with np.errstate(divide="ignore"):
        for chain, table in enumerate(model.transitions):
            scores += np.log(model.start[chain, paths[:, 0, chain]])
            for step in range(len(window)):
                scores += emissions[step, chain, paths[:, step, chain]]
                if step > 0:
                    scores += np.log(table[(*parents(paths[:, step - 1], chain), paths[:, step, chain])])
    return scores


def sample(random, model, count, steps):
    """Windows drawn from the model."""

    def draw(probabilities):
        return (random.random((count, 1)) > probabilities.cumsum(axis=-1)[..., :-1]).sum(axis=-1)

    paths = np.empty((count, steps, model.chains), int)
    windows = np.empty((count, steps, model.chains, model.features), np.float32)
    for step in range(steps):
        for chain, table in enumerate(model.transitions):
            state = draw(table[parents(paths[:, step - 1], chain)] if step else model.start[chain])
            source = (chain, state, draw(model.weights[chain, state]))
            paths[:, step, chain] = state
            windows[:, step, chain] = random.normal(model.means[source], np.sqrt(model.variances[source]))
    return windows


def path_counts(model, windows, paths, weights, winner_takes_all=False):
    """Start counts, each chain's transition counts, and moments about the means.

    `paths[window]` lists that window's paths, and `weights[window]` how much each counts.
    """
    start, moments = np.zeros(model.start.shape), np.zeros((*model.means.shape, 3))
    transitions = [np.zeros(table.shape) for table in model.transitions]
    for window, own_paths, own_weights in zip(windows, paths, weights, strict=True):
        components = log_components(model, window)
        for step, chain in np.ndindex(window.shape[:2]):
            states = own_paths[:, step, chain]
            if step == 0:
                np.add.at(start[chain], states, own_weights)
            else:
                np.add.at(transitions[chain], (*parents(own_paths[:, step - 1], chain), states), own_weights)
            if np.isnan(window[step, chain]).any():
                continue
            shares = softmax(components[step, chain], axis=-1)
            if winner_takes_all:
                shares = np.eye(model.mixtures)[shares.argmax(axis=-1)]
            shares *= np.bincount(states, own_weights, model.states)[:, None]
            deviations = window[step, chain] - model.means[chain]
            moments[chain] += shares[..., None, None] * deviations[..., None] ** np.arange(3)
    return start, transitions, moments
