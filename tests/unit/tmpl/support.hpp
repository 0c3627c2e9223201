#pragma once

#include <string>
#include <string_view>

#include "tmpl/template.hpp"

namespace berth::tmpl {

// GREETING=hello, a loopback interface, and a fixed time.
Inputs usual_inputs();

// The template must parse.
Rendering render_text(std::string_view text, const Inputs& inputs = usual_inputs());

// The output, or "line:column: message; hint" for a fault in parsing or in rendering.
std::string outcome_of(std::string_view text, const Inputs& inputs = usual_inputs(),
                       const Delimiters& delimiters = {});

// As in "consul /v1/kv/app?dc=east", followed by the body if there is one.
std::string describe(const Query& query);

// Inputs in which every lookup of `text` that is missing at first is answered with `body`.
Inputs answered_with(std::string_view text, std::string body);

}  // namespace berth::tmpl
