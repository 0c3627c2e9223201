#pragma once

#include <span>
#include <string>
#include <string_view>

// Go's types, as far as a template can tell them apart. Two are the same if their addresses are.
namespace berth::tmpl {

class Call;
class Value;
struct Type;

struct Function {
  std::string_view names;  // Separated by spaces.
  // A letter for each: a (anything), b (bool), f (float64), i (int), s (string), l ([]any),
  // m (map[string]any), w ([]string). A final "*" stands for any number of the one before it.
  std::string_view parameters;
  Value (*run)(Call& call) = nullptr;  // Null if it is not built.
  bool remembered = false;             // Runs once in a render for the same arguments.
};

struct Field {
  std::string_view name;  // Templates cannot reach one that starts in lower case.
  const Type* type;
  std::string_view source;  // Where an answer has it, as in "Node.ID", if not under `name`.
  bool omit_empty = false;  // From JSON.
};

bool is_exported(const Field& field);

enum class Kind {
  none,
  boolean,
  integer,
  unsigned_integer,
  floating,
  complex,
  string,
  list,
  map,
  record,
  channel
};

struct Type {
  std::string_view name;
  Kind kind = Kind::none;
  const Type* element = nullptr;  // Of a list or a map.
  const Type* key = nullptr;      // Of a map.
  bool pointer = false;           // To a record or a map.
  std::span<const Field> fields;
  std::span<const Function> methods;
  std::string (*text)(const Value&) = nullptr;       // Printed in place of the content.
  std::string (*json_text)(const Value&) = nullptr;  // Written as a JSON string in place of the content.
};

// The number of fields if there is none of that name.
constexpr size_t field_index(const Type& type, std::string_view name) {
  size_t index = 0;
  while (index < type.fields.size() && type.fields[index].name != name) {
    ++index;
  }
  return index;
}

namespace types {

inline constexpr Type no_value{"<nil>"};
inline constexpr Type any{"interface {}"};
inline constexpr Type boolean{"bool", Kind::boolean};
inline constexpr Type int_{"int", Kind::integer};
inline constexpr Type int64{"int64", Kind::integer};
inline constexpr Type uint8{"uint8", Kind::unsigned_integer};
inline constexpr Type uint64{"uint64", Kind::unsigned_integer};
inline constexpr Type float64{"float64", Kind::floating};
inline constexpr Type complex128{"complex128", Kind::complex};
inline constexpr Type string{"string", Kind::string};
inline constexpr Type list{"[]interface {}", Kind::list, &any};
inline constexpr Type strings{"[]string", Kind::list, &string};
inline constexpr Type dict{"map[string]interface {}", Kind::map, &any, &string};
inline constexpr Type string_map{"map[string]string", Kind::map, &string, &string};
inline constexpr Type channel{"<-chan int64", Kind::channel};

}  // namespace types
}  // namespace berth::tmpl
