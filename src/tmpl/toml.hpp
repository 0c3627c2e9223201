#pragma once

#include "tmpl/heap.hpp"

namespace berth::tmpl {

// In the layout of Go's BurntSushi/toml: plain keys first, then tables, each level indented.
Value encode_toml(Heap& heap, const Value& value);

}  // namespace berth::tmpl
