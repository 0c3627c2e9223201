#include "hcl/locals.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/body_check.hpp"

namespace berth::hcl {
namespace {

struct Uses {
  std::set<std::string> names;
  bool whole = false;  // As in `local[key]`, where any of them may be meant.
};

void collect_uses(const Expression& expression, Uses& uses) {
  const std::vector<ExpressionRef>& operands = expression.operands;
  if (bare_word(expression) == "local") uses.whole = true;
  if (!operands.empty() && bare_word(*operands[0]) == "local") {
    const bool fixed_index = expression.form == Form::index && operands[1]->value.is_string();
    if (fixed_index || expression.form == Form::attribute) {
      uses.names.insert(fixed_index ? operands[1]->value.as_string() : expression.name);
      return;
    }
  }
  const bool is_loop = expression.form == Form::for_tuple || expression.form == Form::for_object ||
                       expression.form == Form::text_for;
  if (is_loop && (expression.name == "local" || expression.key_name == "local"))
    return collect_uses(*operands[0], uses);
  for (const ExpressionRef& operand : operands) {
    collect_uses(*operand, uses);
  }
}

struct Local {
  const Attribute* attribute = nullptr;
  std::optional<size_t> replaces;  // An earlier definition of the same name.
  std::vector<size_t> needs;
  bool sees_all = false;  // It uses `local` as a whole, or a name that does not exist.
  enum class State { waiting, open, done } state = State::waiting;
  std::optional<Value> value;
};

class LocalBinder {
 public:
  LocalBinder(const Scope& scope, Evaluator& evaluator) : scope_(scope), evaluator_(evaluator) {}

  void define(const Attribute& attribute) {
    Local local{&attribute};
    if (const auto earlier = latest_.find(attribute.name); earlier != latest_.end()) {
      local.replaces = earlier->second;
      const int line = locals_[earlier->second].attribute->name_range.position().line;
      report(evaluator_.diagnostics(),
             warning_at(attribute.name_range, fmt::format("this replaces the local value {} from line {}",
                                                          quote(attribute.name), line)));
    }
    latest_[attribute.name] = locals_.size();
    locals_.push_back(std::move(local));
  }

  Scope bind() {
    for (Local& local : locals_) {
      find_needs(local);
    }
    const std::vector<bool> late = find_late_ones();
    for (const bool last : {false, true}) {
      for (size_t index = 0; index < locals_.size(); ++index) {
        if (late[index] == last) resolve(index);
      }
    }
    return scope_with(all());
  }

 private:
  void find_needs(Local& local) const {
    Uses uses;
    collect_uses(*local.attribute->expression, uses);
    local.sees_all = uses.whole;
    for (const std::string& name : uses.names) {
      const auto found = latest_.find(name);
      if (found == latest_.end()) {
        local.sees_all = true;
      } else {
        local.needs.push_back(name == local.attribute->name ? local.replaces.value_or(found->second)
                                                            : found->second);
      }
    }
  }

  // Those that may use any other, and those that need them, go last so that they see all they can.
  std::vector<bool> find_late_ones() const {
    std::vector<std::vector<size_t>> users(locals_.size());
    std::vector<size_t> waiting;
    for (size_t index = 0; index < locals_.size(); ++index) {
      if (locals_[index].sees_all) waiting.push_back(index);
      for (const size_t need : locals_[index].needs) {
        users[need].push_back(index);
      }
    }
    std::vector<bool> late(locals_.size());
    while (!waiting.empty()) {
      const size_t index = waiting.back();
      waiting.pop_back();
      if (!late[index]) waiting.insert(waiting.end(), users[index].begin(), users[index].end());
      late[index] = true;
    }
    return late;
  }

  struct Visit {
    size_t local = 0;
    size_t next_need = 0;
  };

  // Depth first, with a stack of its own: a chain of locals may be as long as the file.
  void resolve(size_t start) {
    if (locals_[start].state != Local::State::waiting) return;
    std::vector<Visit> path{{start}};
    while (!path.empty()) {
      Local& local = locals_[path.back().local];
      local.state = Local::State::open;
      if (path.back().next_need == local.needs.size()) {
        evaluate(local);
        path.pop_back();
        continue;
      }
      const size_t need = local.needs[path.back().next_need++];
      if (locals_[need].state == Local::State::waiting) path.push_back({need});
      if (locals_[need].state == Local::State::open) report_cycle(path, need);
    }
  }

  void report_cycle(const std::vector<Visit>& path, size_t first) {
    constexpr size_t most_shown = 8;
    const Attribute& attribute = *locals_[first].attribute;
    std::string chain = "local." + attribute.name;
    for (size_t back = 1; back <= path.size() && path[path.size() - back].local != first; ++back) {
      const bool cut = back > most_shown;
      chain.insert(
          0, cut ? "... -> " : "local." + locals_[path[path.size() - back].local].attribute->name + " -> ");
      if (cut) break;
    }
    report(evaluator_.diagnostics(),
           error_at(attribute.name_range, fmt::format("the local value {} depends on itself: local.{} -> {}",
                                                      quote(attribute.name), attribute.name, chain)));
  }

  void evaluate(Local& local) {
    if (evaluator_.check(evaluator_.budget().spend(local.sees_all ? locals_.size() : 0),
                         local.attribute->name_range)) {
      std::vector<size_t> visible = local.sees_all ? all() : std::vector<size_t>();
      std::erase_if(visible, [&](size_t index) { return locals_[index].state != Local::State::done; });
      visible.insert(visible.end(), local.needs.begin(), local.needs.end());
      local.value = evaluator_.evaluate(*local.attribute->expression, scope_with(visible));
    }
    local.state = Local::State::done;
  }

  std::vector<size_t> all() const {
    std::vector<size_t> indexes;
    for (const auto& [name, index] : latest_) {
      indexes.push_back(index);
    }
    return indexes;
  }

  Scope scope_with(const std::vector<size_t>& indexes) const {
    Value::Members values;
    std::vector<std::string> failed;
    for (const size_t index : indexes) {
      const Local& local = locals_[index];
      if (local.value) {
        values.insert_or_assign(local.attribute->name, *local.value);
      } else {
        failed.push_back(local.attribute->name);
      }
    }
    return scope_.with("local", Value::object(std::move(values))).with_failed("local", std::move(failed));
  }

  const Scope& scope_;
  Evaluator& evaluator_;
  std::vector<Local> locals_;
  std::map<std::string, size_t> latest_;
};

}  // namespace

Scope bind_locals(const Body& file, const Scope& scope, Evaluator& evaluator) {
  LocalBinder binder(scope, evaluator);
  for (const Block& block : file.blocks) {
    if (block.type != "locals") continue;
    check_label_count(block, 0, evaluator.diagnostics());
    check_blocks(block, {}, evaluator.diagnostics());
    for (const Attribute& attribute : block.body.attributes) {
      binder.define(attribute);
    }
  }
  return binder.bind();
}

}  // namespace berth::hcl
