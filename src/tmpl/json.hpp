#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tmpl/heap.hpp"

// Go's encoding/json. Not base's codec: these must keep the spelling of numbers and write Go's exact bytes.
namespace berth::tmpl {

// A number as it was written. To a template it is a string of another type.
extern const Type json_number;

enum class JsonNumbers {
  as_floats,
  as_written,
  as_fields,  // As in a Go struct: whole ones are integers. And null is a nil map, whose fields can be read.
};

// Nothing if the text is not JSON. The value may refer to `text`.
std::optional<Value> decode_json(Heap& heap, std::string_view text,
                                 JsonNumbers numbers = JsonNumbers::as_floats);

struct JsonLayout {
  bool indented = false;
  bool escapes_html = true;
};

Value encode_json(Heap& heap, const Value& value, JsonLayout layout = {});

enum class LoneSurrogate { replace, refuse };

// Moves the escape that `rest` starts with, its backslash already gone, into `text`. False if it is none.
bool take_json_escape(std::string_view& rest, std::string& text, LoneSurrogate lone);

}  // namespace berth::tmpl
