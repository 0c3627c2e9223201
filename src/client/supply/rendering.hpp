#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/supply/record.hpp"
#include "model/task_files.hpp"
#include "tmpl/template.hpp"

// One render of one template. Pure, and meant for another thread.
namespace berth::client {

struct RenderOrder {
  size_t index = 0;  // Among the task's templates.
  Template spec;     // With its text as `embedded_tmpl`, wherever that came from.
  std::optional<RenderedFile> before;
};

struct RenderOutcome {
  size_t index = 0;
  std::vector<tmpl::Lookup> lookups;
  std::string fault;
  // Unless a lookup is missing or there is a fault.
  std::optional<RenderedFile> file;
  std::string text;
  StringMap variables;
};

// The text is as before unless something other than the time has changed.
RenderOutcome render_template(const RenderOrder& order, tmpl::Inputs inputs);

}  // namespace berth::client
