#pragma once

#include <string>
#include <vector>

#include "model/explanation.hpp"

namespace berth::testing {

// As in "stuck: allocations > crash_loop".
inline std::string outline(const Explanation& explanation) {
  std::string text = to_string(explanation.verdict) + ":";
  for (const CauseLink& link : explanation.chain) {
    text += (text.ends_with(':') ? " " : " > ") + link.cause;
  }
  return text;
}

// All its words, a line for each part.
inline std::string told(const Explanation& explanation) {
  std::string text;
  for (const CauseLink& link : explanation.chain) {
    text += link.text + "\n";
    for (const std::string& line : link.detail) {
      text += "| " + line + "\n";
    }
  }
  text += "Next: " + explanation.next + "\n";
  for (const Advice& advice : explanation.advice) {
    text += "Do: " + advice.text + " " + advice.command + "\n";
  }
  return text;
}

}  // namespace berth::testing
