"""A user's certificates as text, as a Risk-Complexity plot and as one self-contained page."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.store.files import Document, write_text
from thesis_repro.summary import risk_axes, text
from thesis_repro.summary.canvas import panels, save_picture
from thesis_repro.summary.columns import column_table
from thesis_repro.summary.style import BLACK, FAMILIES, GREY, PURPLE, SKY, VERMILION, Method
from thesis_repro.summary.tables import Table
from thesis_repro.summary.templating import render_page
from thesis_repro.summary.text import Ledger, amount

_HOLDOUTS = {
    "model": Method("Hold-out, your model", PURPLE, "*"),
    "prior": Method("Hold-out, the prior's network", BLACK, "P"),
}
_DISAGREEMENT = Method("Disagreement, your model", SKY, "*")
_DRAW = Method("One drawn network", BLACK, "d")
_PRIVATE = Method("DP-SGD, the trained model", VERMILION, "*")
_PRIORS = {
    "zero": "prior at 0",
    "init": "prior at init",
    "prior": "your prior",
    "prefix": "prefix prior",
    "private": "private prior",
}


def summary_text(content: Document) -> str:
    def wrapped(*texts: str) -> list[str]:
        return [textwrap.fill(sentence, 96, break_on_hyphens=False) for sentence in texts]

    def listed(tables: Sequence[Table]) -> list[str]:
        return ["\n".join([*wrapped(table.note), table.text()]) for table in tables]

    page = _parts(content)
    assumed = [textwrap.fill(f"- {a}", 96, subsequent_indent="  ") for a in page["assumptions"]]
    return "\n\n".join(
        [
            *wrapped(page["answer"], *page["verdict"], *page["if_honest"], *content["caveats"]),
            *wrapped(*(f"Note: {sentence}" for sentence in page["notes"])),
            *listed(page["classes"][:1]),
            *wrapped(page["subjects"], page["gap"], f"Next step: {content['next_step']}"),
            *wrapped(*page["others"]),
            *listed([page["table"], *page["classes"][1:], *page["columns"]]),
            "\n".join([f"{page['confidence']} They assume:", *assumed]),
        ]
    )


def write_summary(content: Document, folder: Path) -> None:
    save_picture(_draw, content | {"id": "risk_complexity"}, folder, None)
    picture = folder / "risk_complexity.png"
    page = render_page(
        "thesis_repro.summary",
        "certificate.html",
        content=content,
        picture=picture,
        **_parts(content),
    )
    write_text(folder / "summary.html", page)


def _parts(content: Document) -> dict[str, Any]:
    tables = (text.class_table(content, ledger) for ledger in text.tightest(content))
    return {
        "answer": text.answer(content),
        "verdict": _verdict(content),
        "if_honest": text.if_honest(content),
        "columns": [*filter(None, [column_table(content)])],
        "notes": _notes(content),
        "classes": [*filter(None, tables)],
        "subjects": text.subjects(content),
        "gap": text.gap(content),
        "others": text.other_answers(content),
        "table": _table(content),
        "confidence": _confidence(content),
        "assumptions": _assumptions(content),
    }


def _whole(content: Document) -> list[Ledger]:
    """A class's bound assumes what its predictor's does."""
    return [ledger for ledger in content["certificates"] if not text.is_by_class(ledger)]


def _verdict(content: Document) -> list[str]:
    """Return the verdict on the user's requirement with its date, or nothing if there was none."""
    record = content.get("requirement")
    return [f"{record['verdict']} Decided on {record['date']}."] if record else []


def _notes(content: Document) -> list[str]:
    return [sentence for sentence in content["warnings"] if sentence not in content["caveats"]]


def _confidence(content: Document) -> str:
    delta = content["certificates"][0]["delta"]
    return f"All these bounds hold together, except with probability {delta:g}."


def _assumptions(content: Document) -> list[str]:
    """Each once, with the bounds that need it unless all do."""
    ledgers, found = _whole(content), []
    for sentence in dict.fromkeys(
        sentence for ledger in ledgers for sentence in ledger["assumptions"]
    ):
        users = [str(i) for i, ledger in enumerate(ledgers, 1) if sentence in ledger["assumptions"]]
        found.append(
            sentence if len(users) == len(ledgers) else f"For {', '.join(users)}: {sentence}"
        )
    return found


def _style(ledger: Ledger) -> Method:
    inputs = ledger["inputs"]
    if ledger["method"] in ("disagreement", "one_draw"):
        return _DRAW if inputs["covers"] == "draw" else _DISAGREEMENT
    if inputs["covers"] in _HOLDOUTS:
        return _PRIVATE if ledger["method"] == "private" else _HOLDOUTS[inputs["covers"]]
    family = _family(inputs["posterior"])
    prior = _PRIORS.get(inputs["prior"], f"{inputs['prior']} prior")
    return family._replace(name=f"{family.name} posterior, {prior}")


def _family(name: str) -> Method:
    return FAMILIES.get(name, Method(name.capitalize(), GREY, "o"))


def _table(content: Document) -> Table:
    rows = [
        [
            str(number),
            _style(ledger).name,
            amount(ledger["bound"], ledger),
            amount(ledger["empirical_risk"], ledger, is_bound=False),
            f"{ledger['n']:,}",
            f"{ledger['kl']:,.1f}" if "posterior" in ledger["inputs"] else "",
            f"{ledger['mc_samples']:,}" if ledger["mc_samples"] else "",
        ]
        for number, ledger in enumerate(_whole(content), 1)
    ]
    return Table(
        ["", "Certificate", "Bound", "Observed", "n", "KL", "Samples"], rows, "Every bound:"
    )


def _draw(content: Document) -> Figure:
    figure, (axes,) = panels(1, size=(7.6, 4.4), extra=0)
    ledgers, chance = _whole(content), content["chance"]
    risk_axes.frame(axes, chance)
    guess = amount(chance, ledgers[0], is_bound=False)
    if not guess.endswith("%"):
        axes.set_title(f"100% is a loss of {amount(1, ledgers[0])}", loc="left", fontsize="small")
    reach = min(1.0, math.ceil(24 * max(ledger["bound"] for ledger in ledgers)) / 20)
    axes.set(xlim=(0, reach), ylim=(0, reach), xlabel="Observed", ylabel="What the proof adds")
    axes.locator_params(steps=[1, 2, 5, 10])  # the labels are whole percentages
    for family, risk, bound in content["screened"]:
        axes.plot(risk, bound - risk, ".", ms=3, alpha=0.45, color=_family(family).colour)
    for ledger in ledgers:
        (name, colour, marker), risk = _style(ledger), ledger["empirical_risk"]
        label = f"{name}\ncertified {amount(ledger['bound'], ledger)}"
        style: dict[str, Any] = {"color": colour, "mec": "black", "mew": 0.6, "clip_on": False}
        size = 13 if marker == "*" else 8
        axes.plot(risk, ledger["bound"] - risk, marker, ms=size, label=label, zorder=5, **style)
    handles = axes.get_legend_handles_labels()[0]
    if content["screened"]:
        handles.append(Line2D([], [], ls="", marker=".", color=GREY, label="Screened (unproved)"))
    handles.append(risk_axes.region(f"Better than guessing ({guess})"))
    figure.legend(handles=handles, loc="outside right upper", fontsize="small", labelspacing=0.9)
    return figure
