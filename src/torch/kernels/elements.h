#pragma once

#include "torch/kernels/packs.h"

// A fusion on a GPU. The kernel is compiled for the types of its tensors and the way they lie, but not for
// their sizes.
// NOLINTBEGIN(modernize-avoid-c-arrays): see support/freestanding.h
namespace harrow::kernels {

/// Divides numbers below 2^31 by a multiplication.
struct Divisor {
  Divisor() = default;
  explicit Divisor(unsigned by) : size(by) {
    while (1UL << shift < by) ++shift;
    factor = static_cast<unsigned>((((1UL << shift) - by) << 32) / by + 1);
  }

  [[nodiscard]] unsigned quotient_of(unsigned number) const {
    return (static_cast<unsigned>(static_cast<unsigned long>(number) * factor >> 32) + number) >> shift;
  }

  unsigned size = 1;
  unsigned factor = 1;
  unsigned shift = 0;
};

/// A fusion's results, and then its arguments.
struct Elements {
  static constexpr int kMostAxes = 6;
  static constexpr int kMostParts = 12;

  struct Part {
    char* first;
    /// In bytes.
    unsigned strides[kMostAxes];
    float constant;
  };

  /// The innermost comes first, and counts packs.
  Divisor axes[kMostAxes];
  Part parts[kMostParts];
};

// How a part lies along the innermost axis. Each gets the address of a pack's first element.

/// Side by side, and aligned.
template <typename T>
struct Packed {
  template <int Width>
  static Pack<float, Width> read(const Elements::Part& /*part*/, const char* address) {
    return load<T, Width>(address);
  }
  template <int Width>
  static void write(const Pack<float, Width>& values, const Elements::Part& /*part*/, char* address) {
    store<T, Width>(values, address);
  }
};

template <typename T>
struct Strided {
  template <int Width>
  static Pack<float, Width> read(const Elements::Part& part, const char* address) {
    Pack<float, Width> values;
    each_of<Width>([&](int i) { values.at[i] = load<T, 1>(&address[1UL * i * part.strides[0]]).at[0]; });
    return values;
  }
  template <int Width>
  static void write(const Pack<float, Width>& values, const Elements::Part& part, char* address) {
    each_of<Width>([&](int i) { store<T, 1>({{values.at[i]}}, &address[1UL * i * part.strides[0]]); });
  }
};

template <int Width>
Pack<float, Width> repeated(float value) {
  Pack<float, Width> values;
  each_of<Width>([&](int i) { values.at[i] = value; });
  return values;
}

/// One value serves the whole axis.
template <typename T>
struct Repeated {
  template <int Width>
  static Pack<float, Width> read(const Elements::Part& /*part*/, const char* address) {
    return repeated<Width>(load<T, 1>(address).at[0]);
  }
};

struct Constant {
  template <int Width>
  static Pack<float, Width> read(const Elements::Part& part, const char* /*address*/) {
    return repeated<Width>(part.constant);
  }
};

/// An argument of 0, or a result that nobody wants.
struct Absent {
  template <int Width>
  static Pack<float, Width> read(const Elements::Part& /*part*/, const char* /*address*/) {
    return repeated<Width>(0);
  }
  template <int Width>
  static void write(const Pack<float, Width>& /*values*/, const Elements::Part& /*part*/, char* /*address*/) {
  }
};

inline Both as_both(float result) {
  return {result, 0};
}

inline Both as_both(Both results) {
  return results;
}

/// `First` and `Second` say how the results lie, and `Arguments` how the others do.
template <auto Function, int Width, int Axes, typename First, typename Second, typename... Arguments>
class PackRunner {
 public:
  PackRunner(const Elements& elements, unsigned pack) : elements_(elements) {
    HARROW_UNROLL
    for (int axis = 0; axis < Axes; ++axis) {
      const unsigned rest = axis + 1 < Axes ? elements.axes[axis].quotient_of(pack) : 0;
      place_[axis] = pack - rest * elements.axes[axis].size;
      pack = rest;
    }
    place_[0] *= Width;
  }

  void run() const { read_on<Arguments...>(); }

 private:
  using Values = Pack<float, Width>;

  [[nodiscard]] char* address(int part) const {
    unsigned offset = 0;
    HARROW_UNROLL
    for (int axis = 0; axis < Axes; ++axis) offset += place_[axis] * elements_.parts[part].strides[axis];
    return elements_.parts[part].first + offset;
  }

  /// All are read before anything is written, so a result may take an argument's place.
  template <typename Next, typename... Rest>
  void read_on(const auto&... read) const {
    constexpr int kPart = 2 + sizeof...(read);
    const Values next = Next::template read<Width>(elements_.parts[kPart], address(kPart));
    if constexpr (sizeof...(Rest) > 0) {
      read_on<Rest...>(read..., next);
    } else {
      finish(read..., next);
    }
  }

  void finish(const auto&... arguments) const {
    Values first;
    Values second;
    each_of<Width>([&](int i) {
      const Both results = as_both(Function(arguments.at[i]...));
      first.at[i] = results.first;
      second.at[i] = results.second;
    });
    First::write(first, elements_.parts[0], address(0));
    Second::write(second, elements_.parts[1], address(1));
  }

  const Elements& elements_;
  unsigned place_[Axes]{};
};

}  // namespace harrow::kernels
// NOLINTEND(modernize-avoid-c-arrays)
