"""Tensors that claim to be on a GPU, and CUDA's rules for operators."""

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

_WAITS = {"_local_scalar_dense", "nonzero", "_unique2", "unique_consecutive", "masked_select", "equal", "bincount"}
_FREE = {"empty", "empty_like", "new_empty", "empty_strided", "_unsafe_view", "lift_fresh", "detach", "promote_types"}
_KEPT_WHOLE = {"scaled_dot_product_attention", "batch_norm", "dropout", "one_hot"}  # They decompose by device.
_PRODUCTS = {"mm", "addmm", "bmm", "baddbmm"}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_ATOMIC_SUMS = {"scatter_add", "scatter_add_", "index_add", "index_add_"}
_SOLVERS = {"linalg_cholesky_ex", "cholesky_solve", "_linalg_eigh", "_linalg_svd", "_linalg_solve_ex", "linalg_inv_ex"}
_NARROW_ROW = 64  # bytes
_CPU = torch.device("cpu")


class GpuTensor(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values, device, gpu):
        with torch.inference_mode(False):
            self = Tensor._make_wrapper_subclass(
                cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=device
            )
        self.held, self.gpu = values, gpu
        gpu.hold(values.untyped_storage())
        return self

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        gpu = next(leaf.gpu for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, cls))
        return Dispatcher(gpu).__torch_dispatch__(operator, types, args, kwargs)

    def tolist(self):
        return self.cpu().tolist()

    def new_tensor(self, data):
        return torch.tensor(data, dtype=self.dtype).to(self.device)

    def numpy(self):
        raise TypeError("can't convert a cuda tensor to numpy")

    def __repr__(self):
        return f"GpuTensor({self.held!r})"

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        return torch.nn.Parameter(copy, self.requires_grad) if isinstance(self, torch.nn.Parameter) else copy


class Dispatcher(TorchDispatchMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name = operator.overloadpacket.__name__
        kwargs = {key: value for key, value in (kwargs or {}).items() if key != "pin_memory"}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        on_gpu = [tensor for tensor in tensors if isinstance(tensor, GpuTensor)]
        target = next((arg for arg in args if isinstance(arg, torch.device)), kwargs.get("device"))
        if not on_gpu and (target is None or target.type != "cuda"):
            return operator(*args, **kwargs)
        if name == "_has_compatible_shallow_copy_type":
            return False
        if name == "squeeze_":  # A product of a vector and a matrix ends with this.
            args[0].held = args[0].held.squeeze(*args[1:])
            return return_and_correct_aliasing(operator, args, kwargs, args[0])
        composite = torch._C.DispatchKey.CompositeImplicitAutograd
        if name not in _KEPT_WHOLE and torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), composite):
            with self:
                return operator._op_dk(composite, *args, **kwargs)

        device = target or on_gpu[0].device
        device = torch.device("cuda", device.index or 0) if device.type == "cuda" else device
        held_args, held_kwargs = tree_map(lambda x: x.held if isinstance(x, GpuTensor) else x, (args, kwargs))
        if target is not None:
            held_kwargs["device"] = _CPU
        is_work = not (operator.is_view or name in _FREE)
        if is_work:
            is_fused = not name.startswith("_foreach") or all(tensor.is_contiguous() for tensor in tensors)
            self.gpu.launch(1 if is_fused else len(args[0]))
            self._check(name, args, kwargs, tensors, on_gpu, device)
        if name == "copy_" and args[0].is_cpu and _is_non_blocking(args, kwargs):
            return self._copy_later(*held_args[:2])

        result = compute(self.gpu, operator, held_args, held_kwargs)
        if is_work and self.gpu.capturing is not None:
            self.gpu.capturing.record(operator, held_args, held_kwargs, result)
        given = {id(getattr(tensor, "held", tensor)): tensor for tensor in tensors if operator._schema.is_mutable}

        def wrap(value):
            if not isinstance(value, Tensor) or id(value) in given:
                return given.get(id(value), value)
            return GpuTensor(value, device, self.gpu) if device.type == "cuda" else value

        return tree_map(wrap, result)

    def _check(self, name, args, kwargs, tensors, on_gpu, device):
        """Note the waits that an operator causes, and what CUDA would refuse or this package must not ask of it."""
        gpu = self.gpu
        on_host = [tensor for tensor in tensors if not isinstance(tensor, GpuTensor)]
        waits = name in _WAITS or (name == "repeat_interleave" and kwargs.get("output_size") is None)
        if name in ("_to_copy", "copy_"):
            is_fill = name == "copy_" and on_host and args[0].is_cuda and args[1].dim() == 0
            if (on_host or device.type == "cpu") and not is_fill:
                waits = not _is_non_blocking(args, kwargs)
                if gpu.capturing is not None:
                    gpu.fault("a copy to or from the host in a capture")
        elif name in _INDEXING:
            if args[0].is_cpu:
                gpu.fault("a host tensor with an index on the GPU")
            waits = bool(on_host) or any(index is not None and index.dtype == torch.bool for index in args[1])
        elif any(tensor.dim() for tensor in on_host):
            gpu.fault(f"mixed devices in {name}")
        if len({tensor.device for tensor in on_gpu}) > 1:
            gpu.fault(f"two GPUs in {name}")
        if name in _PRODUCTS | {"mv", "dot"} and not tensors[0].is_floating_point():
            gpu.fault("a matrix product of integers")
        if name in _ATOMIC_SUMS and tensors[0].is_floating_point():
            gpu.fault("a sum of floats in no fixed order")
        if name in _SOLVERS:
            gpu.fault("a solver, which some Jetson builds cannot load,")
        if name == "scaled_dot_product_attention" and len(tensors) > 3 and torch.backends.cuda.cudnn_sdp_enabled():
            gpu.fault("masked attention that cuDNN may plan anew for each shape")
        if name == "index_select" and args[0].dim() == 2 and args[1] == 0:
            row_bytes = args[0].shape[1] * args[0].element_size()
            if row_bytes % 16 == 0 and row_bytes <= _NARROW_ROW:
                gpu.cost.narrow_rows[row_bytes] += len(args[2])
        if waits:
            gpu.wait()

    def _copy_later(self, destination, source):
        values = source.clone()
        destination.fill_(113)  # Whoever reads it too early gets nonsense.
        self.gpu.when_finished(lambda: destination.numpy().__setitem__(..., values.numpy()))
        return destination


def compute(gpu, operator, args, kwargs):
    """Run an operator on the held values, with a GPU's arithmetic."""
    name = operator.overloadpacket.__name__
    with _disable_current_modes(), torch.inference_mode(False), torch.no_grad():
        if name in _PRODUCTS | {"scaled_dot_product_attention"} and args[0].dtype == torch.float16:
            assert all(x.dtype == torch.float16 for x in args[:3] if isinstance(x, Tensor)), f"mixed types in {name}"
            wide = [x.float() if isinstance(x, Tensor) and x.is_floating_point() else x for x in args]
            return operator(*wide, **kwargs).half()  # Tensor cores sum in float32.
        if gpu.tf32 and name in _PRODUCTS and args[0].dtype == torch.float32:
            args = (*args[:-2], *map(_round_to_tf32, args[-2:]))
        return operator(*args, **kwargs)


def _is_non_blocking(args, kwargs):
    return bool(kwargs.get("non_blocking") or args[2:] == (True,))


def _round_to_tf32(values):
    return ((values.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)
