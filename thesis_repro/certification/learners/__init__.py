"""The ways in which `train` makes a prior. They go by name, because each imports TensorFlow."""

PRIOR_KINDS = {
    "init": "thesis_repro.certification.learners.initial:InitialPrior",
    "prefix": "thesis_repro.certification.learners.prefix:PrefixPrior",
    "private": "thesis_repro.certification.learners.private:PrivatePrior",
}
