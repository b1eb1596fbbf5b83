import itertools

from thesis_repro import progress


def test_a_log_gets_the_time_left_on_plain_lines_each_once(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_hidden", False)
    for _ in range(2):
        monkeypatch.setattr(progress.time, "monotonic", itertools.count(0, 20).__next__)
        assert [*progress.track(range(5), "slow work")] == [0, 1, 2, 3, 4]
    assert capsys.readouterr().err == (
        "slow work: 1 of 5, 01:20 left\nslow work: 3 of 5, 00:40 left\n"
    )


def test_brief_work_prints_nothing(capsys):
    assert [*progress.track(iter("ab"), "brief work", 2)] == ["a", "b"]
    assert not capsys.readouterr().err
