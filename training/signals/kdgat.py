"""The mean and covariance of ML-KDGATMoco's item vectors, by which its scores are standardised."""

import numpy as np

from kgrec.bundle.format import Part

from .inputs import Inputs


def fit(inputs: Inputs) -> Part:
    vectors = inputs.kdgat.arrays["item_vectors"]
    covariance = np.cov(vectors.T, bias=True).astype(np.float32)
    return Part({"item_mean": vectors.mean(axis=0), "item_covariance": covariance})
