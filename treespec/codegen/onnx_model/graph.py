"""Building an ONNX graph in place, so that its large arrays are copied once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import ModelError, OptionError

try:
    import onnx
except ImportError:
    raise OptionError("writing ONNX needs the onnx library: pip install onnx") from None

# TreeEnsemble, the one tree operator that gives doubles, came with these.
IR_VERSION, OPSET, ML_OPSET = 10, 21, 5
# Protobuf's limit is 2 GiB. Only arrays are counted, so this leaves room for the rest.
MAX_BYTES = 2**31 - 2**25

DOUBLE, INT64, STRING = np.dtype(np.float64), np.dtype(np.int64), np.dtype(object)
_ML_DOMAIN = "ai.onnx.ml"
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")

# The name of a value in the graph, or a constant.
Operand = str | float | NDArray[Any]


@dataclass
class _Shared:
    """What a graph and its subgraphs have in common."""

    taken: Collection[str]
    n_names: int = 0
    n_bytes: int = 0


class Graph:
    def __init__(self, proto: Any, shared: _Shared) -> None:
        self._proto, self._shared = proto, shared

    def new_name(self, hint: str) -> str:
        self._shared.n_names += 1
        name = f"{hint.lower()}_{self._shared.n_names}"
        return self.new_name(hint) if name in self._shared.taken else name

    def input(self, name: str, dtype: np.dtype[Any], shape: Sequence[int | str] | None) -> str:
        self._proto.input.append(_value_info(name, dtype, shape))
        return name

    def output(
        self, value: str, dtype: np.dtype[Any], shape: Sequence[int | str] | None = None
    ) -> None:
        self._proto.output.append(_value_info(value, dtype, shape))

    def renamed(self, value: str, name: str) -> str:
        """Give a node's result another name. No subgraph may have read it yet."""
        for node in self._proto.node:
            for names in (node.input, node.output):
                if value in names:
                    names[:] = [name if old == value else old for old in names]
        return name

    def op(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node, and give its result's name.

        Among the attributes, an array of integers with one axis is a list, unless its type is
        uint8. Any other array is a tensor.
        """
        return str(self._node(operator, operands, attributes).output[0])

    def argsort(self, column: str) -> str:
        """The positions that sort a value of shape (rows, 1), in that shape."""
        node = self._node("TopK", [column, self.op("Shape", column, end=1)], {"axis": 0})
        node.output.append(positions := self.new_name("order"))
        return positions

    def op_with_graphs(
        self, operator: str, operands: Sequence[Operand], *keys: str
    ) -> tuple[str, list["Graph"]]:
        """As ``op``, with an empty subgraph to fill under each of ``keys``."""
        node, graphs = self._node(operator, operands, {}), []
        for key in keys:
            attribute = node.attribute.add(name=key, type=onnx.AttributeProto.GRAPH)
            attribute.g.name = self.new_name(key)
            graphs.append(Graph(attribute.g, self._shared))
        return node.output[0], graphs

    def _node(self, operator: str, operands: Sequence[Operand], attributes: dict[str, Any]) -> Any:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in operands]
        node = self._proto.node.add(op_type=operator, input=inputs)
        node.output.append(self.new_name(operator))
        if operator in _ML_OPERATORS:
            node.domain = _ML_DOMAIN
        for key, value in attributes.items():
            if not isinstance(value, np.ndarray):
                node.attribute.append(onnx.helper.make_attribute(key, value))
            elif value.dtype.kind in "ib":
                # Each takes a tag, and a byte for every seven bits.
                self._count(len(value) * (2 + int(value.max()).bit_length() // 7))
                listed = node.attribute.add(name=key, type=onnx.AttributeProto.INTS)
                listed.ints.extend(value.astype(np.int64, copy=False).tolist())
            else:
                self._fill(node.attribute.add(name=key, type=onnx.AttributeProto.TENSOR).t, value)
        return node

    def _constant(self, value: Operand) -> str:
        name = self.new_name("constant")
        self._fill(self._proto.initializer.add(name=name), np.asarray(value))
        return name

    def _fill(self, tensor: Any, array: NDArray[Any]) -> None:
        self._count(sum(map(len, array.flat)) * 4 if array.dtype == STRING else array.nbytes)
        tensor.dims.extend(array.shape)
        tensor.data_type = element_type(array.dtype)
        if array.dtype == STRING:
            tensor.string_data.extend([text.encode() for text in array.flat])
        else:
            tensor.raw_data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()

    def _count(self, n_bytes: int) -> None:
        self._shared.n_bytes += n_bytes
        if self._shared.n_bytes > MAX_BYTES:
            raise ModelError(
                "the model needs about 2 GiB or more, the most that an ONNX file holds. Use "
                "fewer or smaller trees, or export it as code."
            )


def new_model(taken: Collection[str], note: str | None) -> tuple[Any, Graph]:
    """An empty ModelProto and its graph, whose own values take none of the names ``taken``."""
    proto = onnx.ModelProto(ir_version=IR_VERSION, producer_name="treespec", doc_string=note)
    proto.opset_import.add(domain="", version=OPSET)
    proto.opset_import.add(domain=_ML_DOMAIN, version=ML_OPSET)
    proto.graph.name = "model"
    return proto, Graph(proto.graph, _Shared(taken))


def element_type(dtype: np.dtype[Any]) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def _value_info(name: str, dtype: np.dtype[Any], shape: Sequence[int | str] | None) -> Any:
    return onnx.helper.make_tensor_value_info(name, element_type(dtype), shape)


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
