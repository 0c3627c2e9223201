#include "support.hpp"

#include <array>

#include <fmt/core.h>

namespace berth::tmpl {

Inputs usual_inputs() {
  const netaddr::Interface loopback{"lo", *netaddr::parse_network("127.0.0.1/8"), {"up", "loopback"}};
  return {.environment = share(StringMap{{"GREETING", "hello"}}),
          .interfaces = share(netaddr::Interfaces{loopback}),
          .now = *parse_timestamp("2025-06-07T08:09:10.5Z")};
}

Rendering render_text(std::string_view text, const Inputs& inputs) {
  const Parsed parsed = parse(text);
  BERTH_ASSERT(parsed.program);
  return render(*parsed.program, inputs);
}

std::string outcome_of(std::string_view text, const Inputs& inputs, const Delimiters& delimiters) {
  const Parsed parsed = parse(text, delimiters);
  const Rendering rendering =
      parsed.program ? render(*parsed.program, inputs) : Rendering{.fault = parsed.fault};
  if (!rendering.fault) return rendering.text;
  const auto& [line, column, message, hint] = *rendering.fault;
  return fmt::format("{}:{}: {}{}{}", line, column, message, hint.empty() ? "" : "; ", hint);
}

std::string describe(const Query& query) {
  constexpr std::array sources{"cluster",     "consul",           "file", "vault_read", "vault_list",
                               "vault_write", "vault_certificate"};
  std::string text = fmt::format("{} {}", sources[static_cast<size_t>(query.source)], query.path);
  char separator = '?';
  for (const auto& [name, value] : query.parameters) {
    text += fmt::format("{}{}={}", separator, name, value);
    separator = '&';
  }
  return query.body.empty() ? text : text + " " + query.body;
}

Inputs answered_with(std::string_view text, std::string body) {
  Inputs inputs = usual_inputs();
  const Ref<Answer> answer = share(Answer{true, std::move(body)});
  for (const Lookup& lookup : render_text(text).lookups) {
    inputs.answers[lookup.query] = answer;
  }
  return inputs;
}

}  // namespace berth::tmpl
