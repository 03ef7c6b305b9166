"""What Keboola's format cannot hold, such as checks and disabled codes, travels in a file beside its manifest.

An original is used again only while the exported files still say what they said at the export.
"""

from dataclasses import replace
from hashlib import blake2b

import msgspec
from msgspec import structs

from tablemill.interop.bundle import Bundle
from tablemill.interop.source import Source
from tablemill.model.flows import Flow
from tablemill.model.markers import format_script
from tablemill.model.migration import subject
from tablemill.model.transformation import Transformation
from tablemill.project.transformations import Settings, as_text

ORIGINALS = ".keboola/tablemill.json"
_EDITED = "It was edited after Tablemill exported it, so what only Tablemill has, such as checks, did not come back."


class _Original(msgspec.Struct):
    exported_as: str  # a digest
    settings: Settings
    script: str


class _OriginalFlow(msgspec.Struct):
    exported_as: str
    flow: Flow


class _Originals(msgspec.Struct):
    text_uploads: bool = True
    documents: dict[str, _Original] = {}
    flows: dict[str, _OriginalFlow] = {}
    knows_settings: bool = False  # version 0.1.0 took its digests without those that make a job run as in Keboola


def originals_file(own: Bundle, read_back: Bundle) -> str:
    """The file for the parts that come back changed when the export is read. Both bundles have the same ids."""
    originals = _Originals(own.text_uploads, knows_settings=True)
    exported = {document.id: document for document in (*read_back.transformations, *read_back.shared_code)}
    for document in (*own.transformations, *own.shared_code):
        if exported.get(document.id, document) != document:
            script = format_script(document.blocks, document.language)
            originals.documents[document.id] = _Original(_digest(exported[document.id]), Settings.of(document), script)
    flows = {flow.id: flow for flow in read_back.flows}
    for flow in own.flows:
        if flows.get(flow.id, flow) != flow:
            originals.flows[flow.id] = _OriginalFlow(_digest(flows[flow.id]), flow)
    return msgspec.json.format(msgspec.json.encode(originals)).decode()


def restore_originals(source: Source, bundle: Bundle) -> None:
    if not source.has(ORIGINALS):
        return
    originals = source.data(ORIGINALS, _Originals)
    bundle.text_uploads, notes = originals.text_uploads, bundle.report.notes
    for documents in (bundle.transformations, bundle.shared_code):
        for at, imported in enumerate(documents):
            documents[at] = document = imported if originals.knows_settings else _without_settings(imported)
            original = originals.documents.get(document.id)
            is_edited = original is not None and original.exported_as != _digest(document)
            if original and not is_edited:
                documents[at] = original.settings.document(document.id, original.script)
            if documents[at] != imported:  # the notes are about a document that does not come
                notes[:] = [note for note in notes if not note.subject.endswith(f'"{document.name}"')]
            if is_edited:
                bundle.report.note(subject("transformation", document.name), _EDITED)
    for at, flow in enumerate(bundle.flows):
        if (kept := originals.flows.get(flow.id)) and kept.exported_as == _digest(flow):
            bundle.flows[at] = kept.flow
        elif kept:
            bundle.report.note(subject("flow", flow.name), _EDITED)


def _without_settings(document: Transformation) -> Transformation:
    inputs = tuple(structs.replace(mapping, empty_as_null=False) for mapping in document.inputs)
    outputs = tuple(
        structs.replace(m, deduplication_strategy="upsert") if m.deduplication_strategy == "keep_last" else m
        for m in document.outputs
    )
    return replace(
        document, inputs=inputs, outputs=outputs, skip_selects=False, literal_braces=False, keep_last_in_manifests=False
    )


def _digest(part: Transformation | Flow) -> str:
    content = msgspec.json.encode(part) if isinstance(part, Flow) else as_text(replace(part, id="")).encode()
    return blake2b(content, digest_size=16).hexdigest()
