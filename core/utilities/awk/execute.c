#include "utilities/awk/awk.h"

#include "base/memory.h"

enum { USUAL_LOCALS = 6 };

static enum flow execute(struct awk *awk, struct node *node);

// Whether a loop goes on after its body gave `*flow`, which becomes that of the loop.
static bool goes_on(enum flow *flow) {
    bool is_on = *flow == FLOW_ON || *flow == FLOW_CONTINUE;
    *flow = is_on || *flow == FLOW_BREAK ? FLOW_ON : *flow;
    return is_on;
}

static enum flow run_loop(struct awk *awk, const struct node *loop) {
    enum flow flow = FLOW_ON;
    if (loop->kind == NODE_DO && (flow = execute(awk, loop->second), !goes_on(&flow))) {
        return flow;
    }
    while (!loop->first || awk_test(awk, loop->first)) {
        flow = execute(awk, loop->second);
        if (!goes_on(&flow)) {
            break;
        }
        if (loop->third) {
            execute(awk, loop->third);
        }
    }
    return flow;
}

OUT_OF_LINE static enum flow run_for_in(struct awk *awk, const struct node *loop) {
    struct array *keys = awk_keys_in_order(awk, awk_array(awk, loop->third));
    enum flow flow = FLOW_ON;
    for (size_t i = 0; i < keys->used; i++) {
        struct place place = awk_place(awk, loop->first);
        awk_store(awk, &place, value_retain(keys->entries[i].value));
        flow = execute(awk, loop->second);
        if (!goes_on(&flow)) {
            break;
        }
    }
    awk_array_release(keys);
    return flow;
}

static bool is_case_for(struct awk *awk, struct node *label, struct value subject) {
    struct view view = view_of(value_retain(subject));
    if (label->kind == NODE_REGEX) {
        AUTO_TEXT struct text text = awk_view_to_text(awk, &view);
        return awk_search(awk, awk_regex(awk, label), &text, 0, NULL, 0);
    }
    AUTO_VIEW struct view wanted = awk_view(awk, label);
    bool is_equal = awk_compare(awk, &view, &wanted) == 0;
    view_release(&view);
    return is_equal;
}

OUT_OF_LINE static enum flow run_switch(struct awk *awk, const struct node *node) {
    struct value subject = awk_value(awk, node->first);
    const struct node *chosen = NULL;
    for (const struct node *option = node->second; option; option = option->next) {
        if (!option->first) {
            chosen = option;
        } else if (is_case_for(awk, option->first, subject)) {
            chosen = option;
            break;
        }
    }
    value_release(subject);
    enum flow flow = FLOW_ON;
    for (; chosen && flow == FLOW_ON; chosen = chosen->next) {
        flow = awk_execute(awk, chosen->second);
    }
    return flow == FLOW_BREAK ? FLOW_ON : flow;
}

OUT_OF_LINE static void run_delete(struct awk *awk, const struct node *node) {
    if (!node->second) {
        awk_array_clear(awk_array(awk, node->first));
        return;
    }
    struct key key;
    struct view name = awk_subscript(awk, node->second, &key);
    awk_array_delete(awk_array(awk, node->first), &key);
    view_release(&name);
}

OUT_OF_LINE static void discard(struct awk *awk, struct node *node) {
    struct view view = awk_view(awk, node);
    view_release(&view);
}

static void run_expression(struct awk *awk, struct node *node) {
    if (gives_number(node)) {
        awk_compute(awk, node);
    } else if (node->kind == NODE_ASSIGN && has_slot(node->first)) {
        struct value value = awk_value(awk, node->second);
        value_store(awk_scalar(awk, node->first), value);
    } else {
        discard(awk, node);
    }
}

static enum flow execute(struct awk *awk, struct node *node) {
    awk->line = node->line;
    switch (node->kind) {
    case NODE_BLOCK: return awk_execute(awk, node->first);
    case NODE_PRINT:
    case NODE_PRINTF: awk_print(awk, node); return FLOW_ON;
    case NODE_IF:
        node = awk_test(awk, node->first) ? node->second : node->third;
        return node ? execute(awk, node) : FLOW_ON;
    case NODE_WHILE:
    case NODE_DO: return run_loop(awk, node);
    case NODE_FOR_IN: return run_for_in(awk, node);
    case NODE_SWITCH: return run_switch(awk, node);
    case NODE_DELETE: run_delete(awk, node); return FLOW_ON;
    case NODE_BREAK: return FLOW_BREAK;
    case NODE_CONTINUE: return FLOW_CONTINUE;
    case NODE_NEXT: return FLOW_NEXT;
    case NODE_NEXTFILE: return FLOW_NEXTFILE;
    case NODE_EXIT:
        awk->status =
            node->first ? (int)(clamped(awk_number(awk, node->first)) & 0xff) : awk->status;
        return FLOW_EXIT;
    case NODE_RETURN:
        awk->result = node->first ? awk_value(awk, node->first) : (struct value){0};
        return FLOW_RETURN;
    default: run_expression(awk, node); return FLOW_ON;
    }
}

enum flow awk_execute(struct awk *awk, struct node *statements) {
    enum flow flow = FLOW_ON;
    for (; statements && flow == FLOW_ON; statements = statements->next) {
        flow = execute(awk, statements);
    }
    return flow;
}

static struct value *push_frame(struct awk *awk, struct frame *frame,
                                const struct function *function, struct value few[USUAL_LOCALS]) {
    if (!function->body) {
        awk_fail(awk, "function `%s' not defined", function->name->data);
    }
    if ((uintptr_t)__builtin_frame_address(0) < awk->stack_floor) {
        awk_fail(awk, "calls of `%s' are nested too deeply", function->name->data);
    }
    size_t count = function->parameter_count;
    *frame = (struct frame){count <= USUAL_LOCALS ? few : memory_zeroed(count * sizeof *few), count,
                            awk->frame};
    for (size_t i = 0; i < USUAL_LOCALS; i++) {
        few[i].type = VALUE_UNSET;
    }
    awk->frame = frame;
    return frame->locals;
}

static void pop_frame(struct awk *awk) {
    const struct frame *frame = awk->frame;
    for (size_t i = 0; i < frame->count; i++) {
        value_release(frame->locals[i]);
    }
    if (frame->count > USUAL_LOCALS) {
        free(frame->locals);
    }
    awk->frame = frame->caller;
}

void awk_unwind(struct awk *awk, enum flow flow) {
    while (awk->frame) {
        pop_frame(awk);
    }
    scratch_pop(awk, 0);
    longjmp(awk->rules, (int)flow);
}

static struct value run_frame(struct awk *awk, const struct function *function) {
    struct value *outer = awk->locals;
    int line = awk->line;
    awk->locals = awk->frame->locals;
    enum flow flow = execute(awk, function->body);
    if (flow > FLOW_RETURN) {
        awk_unwind(awk, flow);
    }
    pop_frame(awk);
    awk->locals = outer;
    awk->line = line;
    return flow == FLOW_RETURN ? awk->result : (struct value){0};
}

struct value awk_call(struct awk *awk, const struct node *call) {
    const struct function *function = call->function;
    struct frame frame;
    struct value few[USUAL_LOCALS];
    struct value *locals = push_frame(awk, &frame, function, few);
    size_t i = 0;
    for (struct node *argument = call->first; argument; argument = argument->next, i++) {
        if (i >= function->parameter_count) {
            discard(awk, argument);
        } else if (function->parameters[i].is_array && has_slot(argument)) {
            struct value *slot = awk_slot(awk, argument);
            *slot = slot->type == VALUE_UNSET
                        ? (struct value){VALUE_ARRAY, .array = awk_array_new()}
                        : *slot;
            locals[i] = value_retain(*slot);
        } else {
            locals[i] = awk_any_value(awk, argument);
        }
    }
    return run_frame(awk, function);
}

struct value awk_call_with(struct awk *awk, const struct function *function,
                           const struct value *arguments, size_t count) {
    struct frame frame;
    struct value few[USUAL_LOCALS];
    struct value *locals = push_frame(awk, &frame, function, few);
    for (size_t i = 0; i < count && i < function->parameter_count; i++) {
        locals[i] = value_retain(arguments[i]);
    }
    return run_frame(awk, function);
}
