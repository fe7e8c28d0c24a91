"""Two pretrained models from Hugging Face, with what PyTorch computes for seeded inputs."""

# mypy: disable-error-code="import-not-found"
import io
from typing import Any

import onnx
import torch

from benchmarks.network_sources.exporting import OPSET, Network

TOKENS = 128


def resnet18() -> Network:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return _traced(model, torch.randn(1, 3, 224, 224, generator=torch.manual_seed(1)))


class _SentenceEmbedding(torch.nn.Module):  # type: ignore[misc]
    """The mean of the tokens' states, of length one, as sentence-transformers pools them."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Any, mask: Any, segments: Any, positions: Any) -> Any:
        # tinygrad cannot import the ops with which the encoder would make its own bias and ids.
        bias = (1 - mask.float())[:, None, None, :] * -1e30
        states = self.encoder(tokens, bias, token_type_ids=segments, position_ids=positions)[0]
        weights = mask.unsqueeze(-1).float()
        return torch.nn.functional.normalize((states * weights).sum(1) / weights.sum(1))


def minilm() -> Network:
    from transformers import AutoModel

    name = "sentence-transformers/all-MiniLM-L6-v2"
    encoder = AutoModel.from_pretrained(name, attn_implementation="eager")
    tokens = torch.randint(1000, 30000, (1, TOKENS), generator=torch.manual_seed(1))
    positions = torch.arange(TOKENS).unsqueeze(0)
    mask, segments = (positions < 100).long(), torch.zeros_like(tokens)
    return _traced(_SentenceEmbedding(encoder), tokens, mask, segments, positions)


def _traced(model: Any, *inputs: Any) -> Network:
    names, file = [f"x{n}" for n in range(len(inputs))], io.BytesIO()
    with torch.no_grad():
        expected = model.eval()(*inputs)
        torch.onnx.export(model, inputs, file, input_names=names, opset_version=OPSET, dynamo=False)
    arrays = [each.numpy() for each in inputs]
    return Network(onnx.load_from_string(file.getvalue()), arrays, expected.numpy())
