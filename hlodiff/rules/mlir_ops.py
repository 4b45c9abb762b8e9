"""The ops of JAX's lowering, so that a typo in `allow:` is caught before anything compiles."""

_STABLEHLO = """
    abs add after_all all_gather all_reduce all_to_all and async_done async_start atan2
    batch_norm_grad batch_norm_inference batch_norm_training bitcast_convert broadcast
    broadcast_in_dim case cbrt ceil cholesky clamp collective_broadcast collective_permute
    collective_reduce compare complex composite concatenate constant convert convolution cosine
    count_leading_zeros create_token cross-replica-sum custom_call divide dot dot_general
    dynamic_broadcast_in_dim dynamic_conv dynamic_gather dynamic_iota dynamic_pad
    dynamic_reshape dynamic_slice dynamic_update_slice einsum exp2 exponential
    exponential_minus_one fft floor fma gather get_dimension_size get_tuple_element if imag
    infeed iota is_finite log log2 log_plus_one logistic map maximum minimum multiply negate not
    optimization_barrier or outfeed pad partition_id popcnt power real real_dynamic_slice recv
    reduce reduce_precision reduce_scatter reduce_window remainder replica_id reshape return
    reverse rng rng_bit_generator round_nearest_afz round_nearest_even rsqrt scatter select
    select_and_scatter send set_dimension_size shift_left shift_right_arithmetic
    shift_right_logical sign sine slice sort sqrt subtract tan tanh torch_index_select transpose
    triangular_solve tuple unary_einsum uniform_dequantize uniform_quantize while xor
"""
_CHLO = """
    _asin_acos_kernel acos acosh asin asinh atan atanh bessel_i1e conj constant constant_like
    cosh digamma erf erf_inv erfc is_inf is_neg_inf is_pos_inf lgamma mulhi next_after polygamma
    ragged_dot scan sinh square tan top_k zeta
"""
_SHARDY = """
    all_gather all_reduce all_slice all_to_all collective_permute constant data_flow_edge
    func_data_flow_edge manual_computation mesh named_computation propagation_barrier
    reduce_scatter replicated_to_unreduced reshard return sharded_to_unreduced
    sharding_constraint sharding_group
"""
MLIR_OPS = frozenset(
    f"{dialect}.{op}"
    for dialect, ops in (("stablehlo", _STABLEHLO), ("chlo", _CHLO), ("sdy", _SHARDY))
    for op in ops.split()
)
FUSIBLE_OPS = frozenset(
    f"stablehlo.{op}"
    for op in (
        "add", "subtract", "multiply", "negate", "constant", "convert", "broadcast_in_dim",
        "reshape", "slice", "concatenate", "transpose",
    )
)  # fmt: skip
