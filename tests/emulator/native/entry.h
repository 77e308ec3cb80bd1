// Describes a kernel's parameters to Python, and calls it with an untyped argument list.
#pragma once

namespace emulator {

struct Parameter {
  bool is_pointer;
  char kind;  // as in numpy.dtype.kind; 'V' is a struct, or what a void* points to
  int size;
};

struct Entry {
  void (*call)(void** arguments);
  const Parameter* parameters;
  int n_parameters;
};

template <class T>
constexpr char kind_of() {
  if constexpr (__is_class(T) || __is_union(T)) return 'V';
  else if constexpr (__is_enum(T)) return kind_of<__underlying_type(T)>();
  else if constexpr (__is_same(T, bool)) return 'b';
  else if constexpr (__is_same(T, float) || __is_same(T, double)) return 'f';
  else return T(-1) < T(0) ? 'i' : 'u';
}

template <class T>
constexpr Parameter parameter{false, kind_of<T>(), sizeof(T)};
template <class T>
constexpr Parameter parameter<T*>{true, kind_of<T>(), sizeof(T)};
template <class T>
constexpr Parameter parameter<const T*> = parameter<T*>;
template <>
constexpr Parameter parameter<void*>{true, 'V', 0};

// NumPy does not align an argument as its C++ type may demand, so it is copied out.
template <class T>
T read_argument(const void* source) {
  alignas(T) char bytes[sizeof(T)];
  __builtin_memcpy(bytes, source, sizeof(T));
  return *reinterpret_cast<T*>(bytes);
}

template <auto kernel, class Signature = decltype(kernel)>
struct EntryOf;

template <auto kernel, class... Types>
struct EntryOf<kernel, void (*)(Types...)> {
  template <int... positions>
  static void call(void** arguments) {
    if constexpr (sizeof...(positions) < sizeof...(Types))
      call<positions..., sizeof...(positions)>(arguments);
    else
      kernel(read_argument<Types>(arguments[positions])...);
  }

  // The spare element keeps the array legal for a kernel with no parameters.
  static constexpr Parameter parameters[] = {parameter<Types>..., {}};
  static constexpr Entry entry{call<>, parameters, sizeof...(Types)};
};

}  // namespace emulator
