"""The ways in which `train` makes a prior. They go by name, because each imports TensorFlow."""

PRIOR_KINDS = {
    "init": "thesis_repro.certification.prior_kinds.initial:InitialPrior",
    "prefix": "thesis_repro.certification.prior_kinds.prefix:PrefixPrior",
    "private": "thesis_repro.certification.prior_kinds.private:PrivatePrior",
}
