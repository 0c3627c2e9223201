#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "model/namespace.hpp"

namespace berth::cli {

// Reads HCL or JSON, in which the API's key names serve as well as the file's. Nothing, with errors in
// `diagnostics`, if the file is at fault.
std::optional<Namespace> parse_namespace_file(const std::string& name, std::string_view bytes,
                                              bool insist_on_json, Diagnostics& diagnostics);

// Whether the text sets a name, in HCL or JSON. It may still have faults.
bool resembles_namespace_file(std::string_view bytes);

}  // namespace berth::cli
