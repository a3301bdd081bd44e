"""The SuperTuxKart task's scorecard for a graded model."""

from centernet.console import table
from centernet.errors import UserError, require_train_extra
from centernet.evaluation.scorecard import FORMAT_POINTS, PEAK_POINTS, Line, ap_lines
from centernet.evaluation.verdict import Grade, Verdict
from centernet.images import read_image
from centernet.model_files import ModelFile, locate_model

_CHECKED_IMAGES = 10


def scorecard_lines(grade: Grade, verdict: Verdict) -> list[Line]:
    return _code_lines(grade, verdict.file) + ap_lines(verdict.figures["classes"])


def scorecard_text(name: str, lines: list[Line]) -> str:
    rows = [[f"SuperTuxKart scorecard: {name}"]] + [
        [line.part, f"{'-' if line.earned is None else round(line.earned, 1):>4} / {line.possible:2}"] for line in lines
    ]
    checked = [line for line in lines if line.earned is not None]
    total, possible = (
        sum(line.earned or 0 for line in checked),
        sum(line.possible for line in checked if not line.extra),
    )
    rows.append(["total", f"{total:.1f} / {possible}"])
    remarks = ["", *(line.remark for line in lines), ""]
    return "\n".join(f"{row}  {remark}".rstrip() for row, remark in zip(table(rows).split("\n"), remarks, strict=True))


def _code_lines(grade: Grade, file: ModelFile | None) -> list[Line]:
    parts = ("extract_peak", PEAK_POINTS), ("detect format", FORMAT_POINTS)
    try:
        require_train_extra("checking it")
    except UserError as error:
        return [Line(part, None, points, str(error)) for part, points in parts]
    import torch

    from centernet.models.checkpoint import read_model
    from centernet.models.peaks import extract_peak
    from centernet.models.task_checks import check_detect, check_extract_peak

    faults = [check_extract_peak(extract_peak)]
    if file and (weights := locate_model(file.run or file.path, ".pt")).suffix == ".pt":
        pictures = (read_image(sample.path).pixels for sample in grade.samples[:_CHECKED_IMAGES])
        faults.append(check_detect(read_model(weights), (torch.tensor(p).permute(2, 0, 1) / 255 for p in pictures)))
    lines = [
        Line(part, 0 if fault else n, n, fault or "passed") for (part, n), fault in zip(parts, faults, strict=False)
    ]
    return lines + [
        Line(part, None, points, "not checked: it needs the .pt file") for part, points in parts[len(lines) :]
    ]
