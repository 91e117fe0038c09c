/* A tally as JSON. */
#include "json.h"
#include "quality/figures.h"
#include "quality/formats.h"

static void set_figure(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_figure(value));
}

static json_t *with_figures(json_t *object, figures f) {
    if (f.answers > 0) {
        set_figure(object, "accuracy", f.accuracy);
        set_figure(object, "log_loss", f.log_loss);
        return object;
    }
    set_figure(object, "rmse", f.rmse);
    set_figure(object, "mae", f.mae);
    set_figure(object, "r2", 1 - f.unexplained);
    set_figure(object, "worst_error", f.worst_error);
    set_figure(object, "median_relative_error", f.median_relative_error);
    set_figure(object, "worst_relative_error", f.worst_relative_error);
    set_figure(object, "slope_rmse", f.slope_rmse);
    set_figure(object, "coverage", f.coverage);
    return object;
}

static json_t *confusion_json(const quality *q) {
    if (!q->confusion)
        return json_null();
    json_t *confusion = json_array();
    for (size_t actual = 0; actual < q->classes; actual++) {
        json_t *counts = json_array();
        for (size_t c = 0; c < q->classes; c++)
            json_array_append_new(counts,
                                  json_integer((json_int_t)q->confusion[actual * q->classes + c]));
        json_array_append_new(confusion, counts);
    }
    return confusion;
}

static json_t *targets_json(const quality *q) {
    json_t *each = json_array();
    for (size_t k = 0; k < q->schema->targets; k++) {
        json_t *named = json_pack("{s:s}", "name", target_field(q->schema, k)->name);
        json_array_append_new(each, with_figures(named, figures_of_target(q, k)));
    }
    return each;
}

json_t *quality_json(const quality *q) {
    const field *target = target_field(q->schema, 0);
    json_t *all = with_figures(json_pack("{s:I}", "rows", (json_int_t)q->rows), figures_of_all(q));
    if (q->classes)
        json_object_update_new(all, json_pack("{s:s, s:o, s:o}", "target", target->name, "classes",
                                              json_texts(&target->categories), "confusion",
                                              confusion_json(q)));
    else
        json_object_set_new(all, "targets", targets_json(q));
    return all;
}
