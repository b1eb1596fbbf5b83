"""The ways in which `train` can learn. They are listed by name, because each imports TensorFlow."""

# For each value of `prior_kind`, its subclass of `Learner`.
LEARNERS = {
    "init": "thesis_repro.certification.learners.initial:InitialLearner",
    "picked": "thesis_repro.certification.learners.picked:PickedLearner",
    "prefix": "thesis_repro.certification.learners.prefix:PrefixLearner",
    "private": "thesis_repro.certification.learners.private:PrivateLearner",
}
