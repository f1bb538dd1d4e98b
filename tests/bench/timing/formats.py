"""The same rows in each format that evaldesk reads."""

import csv
import json
from zipfile import ZIP_DEFLATED, ZipFile


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_yaml(path, rows):
    pairs = ([f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in row.items()] for row in rows)
    path.write_text("".join("- " + "\n  ".join(each) + "\n" for each in pairs))


def write_xlsx(path, rows):
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="a" Type="{kind}/%s" Target="%s"/></Relationships>'
    lines = (
        "<row>" + "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in line) + "</row>"
        for line in [rows[0], *(row.values() for row in rows)]
    )
    with ZipFile(path, "w", ZIP_DEFLATED) as book:
        book.writestr("_rels/.rels", link % ("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link % ("worksheet", "worksheets/a.xml"))
        sheets = '<sheets><sheet name="a" r:id="a"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}">{sheets}</workbook>')
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{''.join(lines)}</sheetData></worksheet>")


def write_promptfoo(path, rows):
    results = [
        {
            "testIdx": n,
            "prompt": {"label": "plain"},
            "provider": {"id": "echo"},
            "vars": {"input": row["input"]},
            "response": {"output": row["output"]},
            "success": row["judge"] == "pass",
            "gradingResult": {"componentResults": [{"pass": row["judge"] == "pass", "assertion": {"type": "regex"}}]},
        }
        for n, row in enumerate(rows)
    ]
    path.write_text(json.dumps({"evalId": "bench", "results": {"results": results}}))


def write_inspect(path, rows):
    with ZipFile(path, "w", ZIP_DEFLATED) as log:
        log.writestr("header.json", json.dumps({"eval": {}, "status": "success"}))
        for row in rows:
            sample = {
                "id": row["id"],
                "input": row["input"],
                "messages": turns(row),
                "output": {"completion": row["output"]},
                "scores": {"match": {"value": "C" if row["judge"] == "pass" else "I"}},
            }
            log.writestr(f"samples/{row['id']}.json", json.dumps(sample))


def turns(row):
    return [{"role": "user", "content": row["input"]}, {"role": "assistant", "content": row["output"]}]


def anthropic_trace(row):
    request = {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": f"{row['input']} a@example.com"}]}
    reply = {"id": row["id"], "role": "assistant", "content": [{"type": "text", "text": row["output"]}]}
    return {"request": request, "response": reply | {"usage": {"input_tokens": 40, "output_tokens": 90}}}


def openai_trace(row):
    return {"id": row["id"], "messages": turns(row)[:1], "choices": [{"message": turns(row)[1]}]}


def otel_trace(row):
    attributes = [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]
    for side, turn in zip(("input", "output"), turns(row), strict=True):
        messages = [{"role": turn["role"], "parts": [{"type": "text", "content": turn["content"]}]}]
        attributes.append({"key": f"gen_ai.{side}.messages", "value": {"stringValue": json.dumps(messages)}})
    span = {"traceId": row["id"], "spanId": "a", "startTimeUnixNano": 1, "endTimeUnixNano": 9, "attributes": attributes}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def langfuse_trace(row):
    text = {"input": row["input"], "output": row["output"]}
    return {"trace": {"id": row["id"], **text}, "observations": [{"type": "GENERATION", "startTime": "1", **text}]}


CASES = {"yaml": write_yaml, "jsonl": write_jsonl, "csv": write_csv, "xlsx": write_xlsx}
RESULTS = {"jsonl": write_jsonl, "csv": write_csv, "json": write_promptfoo, "eval": write_inspect}
TRACES = {"anthropic": anthropic_trace, "openai": openai_trace, "otel": otel_trace, "langfuse": langfuse_trace}
