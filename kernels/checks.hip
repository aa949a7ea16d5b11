// One kernel for each capability. Include kernels/device.h first.
// references.cc has their inputs and what they must give.

namespace gfxdepot::kernels {

DEVICE float Float(U64 bits) {
  return __builtin_bit_cast(float, static_cast<U32>(bits));
}
DEVICE _Float16 Half(U64 bits) {
  return __builtin_bit_cast(_Float16, static_cast<U16>(bits));
}
DEVICE double Double(U64 bits) { return __builtin_bit_cast(double, bits); }
DEVICE U64 Bits(float value) { return __builtin_bit_cast(U32, value); }

KERNEL check_fp32(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = Bits(__builtin_fmaf(Float(x.a), Float(x.b), Float(x.c)));
}

KERNEL check_memory(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = in[x.a % kItemCount].b ^ x.c;
}

KERNEL check_shared_memory(const Operands* in, U64* out) {
  SHARED U64 board[kGroupSize];
  board[PlaceInGroup()] = in[Item()].a;
  Barrier();
  out[Item()] = board[kGroupSize - 1 - PlaceInGroup()];
}

KERNEL check_fp16(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  const _Float16 product = Half(x.a) * Half(x.b);
  out[Item()] = __builtin_bit_cast(U16, product);
}

KERNEL check_fp64(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = __builtin_bit_cast(
      U64, __builtin_fma(Double(x.a), Double(x.b), Double(x.c)));
}

KERNEL check_atomics(const Operands* in, U64* out) {
  AtomicAdd(reinterpret_cast<U32*>(out + Item() % kCounterCount),
            static_cast<U32>(in[Item()].a));
}

#ifdef HAS_DOT
KERNEL check_dot(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = DotOfBytes(x.a, x.b, x.c);
}
#endif

#if defined(HAS_WMMA) || defined(HAS_MFMA)
KERNEL check_bf16(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = Bits(BfloatMatrices(Float(x.a), Float(x.b), Float(x.c)));
}
#endif

#ifdef HAS_WMMA
KERNEL check_wmma(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = Bits(HalfMatrices(Float(x.a), Float(x.b), Float(x.c)));
}
#endif

#ifdef HAS_MFMA
KERNEL check_mfma(const Operands* in, U64* out) {
  const Operands x = in[Item()];
  out[Item()] = Bits(HalfMatrices(Float(x.a), Float(x.b), Float(x.c)));
}
#endif

}  // namespace gfxdepot::kernels
