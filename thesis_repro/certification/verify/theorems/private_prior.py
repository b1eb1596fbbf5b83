"""This module restates the master bound for a prior that DP-SGD trained."""

from thesis_repro.certification.verify.theorems.base import Split, Theorem
from thesis_repro.certification.verify.theorems.pac_bayes import gibbs_test

THEOREM = Theorem(
    test=gibbs_test,
    private_split=Split(sample=0.05, monte_carlo=0.1, privacy_tail=0.05, privacy_mean=0.8),
)
