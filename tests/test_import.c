/* Plain PyTorch state dicts. */
#include "files.h"

static const nnb_spec RELU = {.hidden = NNB_RELU, .output = NNB_LINEAR};

/* From "name=2x3 name=2 ...": float tensors, the nth filled with n. The metadata's JSON may come
 * first. */
static const char *state_dict(const char *tensors) {
    char header[4096] = "{";
    float data[1024];
    size_t used = 0, length = 1;
    if (*tensors == '{') {
        int end = (int)strcspn(tensors, "}") + 1;
        length = (size_t)snprintf(header, sizeof header, "{'__metadata__':%.*s,", end, tensors);
        tensors += end + 1;
    }
    for (int n = 1; *tensors; n++) {
        int name_length = (int)strcspn(tensors, "=");
        char *end, shape[32];
        size_t rows = strtoul(tensors + name_length + 1, &end, 10);
        size_t cols = *end == 'x' ? strtoul(end + 1, &end, 10) : 0,
               count = cols ? rows * cols : rows;
        (void)snprintf(shape, sizeof shape, cols ? "%zu,%zu" : "%zu", rows, cols);
        length += (size_t)snprintf(header + length, sizeof header - length,
                                   "'%.*s':{'dtype':'F32','shape':[%s],'data_offsets':[%zu,%zu]}%c",
                                   name_length, tensors, shape, 4 * used, 4 * (used + count),
                                   *end ? ',' : '}');
        while (count--)
            data[used++] = (float)n;
        tensors = end + (*end == ' ');
    }
    return write_file("state", forge(header, data, 4 * used));
}

static nnb_model *imported(const char *path, const nnb_spec *spec) {
    nnb_model *net;
    OK(nnb_import(&net, path, spec));
    return kept(net);
}

static nnb_status import(const char *tensors, const nnb_spec *spec) {
    nnb_model *net;
    nnb_status status = nnb_import(&net, state_dict(tensors), spec);
    assert_null(net);
    return status;
}

TEST(layers_go_in_natural_order_and_biases_are_optional) {
    nnb_model *net = imported(
        state_dict("net.10.weight=1x1 net.2.bias=1 net.2.weight=1x1 net.9.weight=1x1"), &RELU);
    assert_parameters_near(net, (double[]){2, 3, 0, 4, 0, 1}, 0);
    assert_int_equal(nnb_get_spec(net).type, NNB_F32);
    assert_parameters_near(imported(state_dict("weight=1x2 bias=1"), &RELU), (double[]){2, 1, 1},
                           0);
}

TEST(unlike_names_are_ordered_by_their_shapes_or_refused) {
    nnb_model *net = imported(
        state_dict("a_head.weight=1x3 fc2.weight=3x3 fc1.weight=3x3 stem.weight=3x2"), &RELU);
    const double *p = parameters_of(net);
    assert_true(p[3] == 4 && p[12] == 3 && p[24] == 2 && p[34] == 1);
    REFUSED(import("decoder.weight=3x2 encoder.weight=2x3", &RELU), NNB_BAD_FILE, "ambiguous");
    REFUSED(import("fc1.weight=2x2 fc01.weight=2x2", &RELU), NNB_BAD_FILE, "ambiguous");
    REFUSED(import("body.weight=3x2 head.weight=1x4", &RELU), NNB_BAD_FILE, "makes a chain");
}

TEST(what_is_not_understood_is_refused_by_name) {
    REFUSED(import("0.weight=3x2 1.running_mean=3 3.weight=1x3", &RELU), NNB_BAD_FILE,
            "\"1.running_mean\"");
    REFUSED(import("0.weight=3x2 1.weight=3 3.weight=1x3", &RELU), NNB_BAD_FILE, "\"1.weight\"");
    REFUSED(import("0.weight=3x2 0.bias=2", &RELU), NNB_BAD_FILE, "\"0.bias\"");
    REFUSED(import("0.weight=3x2 2.weight=1x4", &RELU), NNB_BAD_FILE,
            "\"2.weight\" takes 4 inputs");
    REFUSED(import("0.weight=3x2 2.weight=1x3", &(nnb_spec){.output = NNB_LINEAR}),
            NNB_BAD_ARGUMENT, "activations");
    nnb_spec spec = RELU;
    spec.n_layers = 3;
    REFUSED(import("0.weight=3x2", &spec), NNB_BAD_ARGUMENT, "2 layers");
    spec.widths = (size_t[]){2, 4, 1};
    REFUSED(import("0.weight=3x2 2.weight=1x3", &spec), NNB_BAD_ARGUMENT, "width 3");
    nnb_model *net = network("1-1", NNB_TANH, NNB_LINEAR);
    OK(nnb_save(net, temporary_path("own")));
    REFUSED(nnb_import(&net, temporary_path("own"), &RELU), NNB_BAD_FILE, "needs no import");
}

/* The metadata is what safetensors' save_model writes: a dropped name, and the name it kept. */
TEST(shared_tensors_are_restored) {
    nnb_model *net =
        imported(state_dict("{'format':'pt','2.weight':'10.weight','2.bias':'10.bias'} "
                            "10.weight=1x1 10.bias=1 4.weight=1x1"),
                 &RELU);
    assert_int_equal(nnb_get_spec(net).n_layers, 4);
    assert_parameters_near(net, (double[]){2, 1, 0, 3, 2, 1}, 0);
    net = imported(state_dict("{'2.bias':'0.bias'} 0.weight=1x1 0.bias=1 2.weight=1x1"), &RELU);
    assert_parameters_near(net, (double[]){2, 1, 2, 3}, 0);
    net = imported(state_dict("{'4.weight':'0.weight'} 0.weight=1x2 2.weight=2x1 4.bias=1"), &RELU);
    assert_int_equal(nnb_get_spec(net).n_layers, 4);
    assert_parameters_near(net, (double[]){0, 1, 1, 0, 0, 2, 2, 3, 1, 1}, 0);
}

TEST(a_tied_weight_keeps_its_own_bias) {
    nnb_model *net =
        imported(state_dict("{'2.weight':'0.weight'} 0.weight=1x1 0.bias=1 2.bias=1"), &RELU);
    assert_int_equal(nnb_get_spec(net).n_layers, 3);
    assert_parameters_near(net, (double[]){2, 1, 3, 1}, 0);
}

TEST(sharing_that_the_file_leaves_open_is_refused_by_name) {
    const char *const cases[][2] = {
        {"{'2.weight':'0.weight'} 0.weight=2x2 2.bias=1", "\"2.bias\" is 1 x 1"},
        {"{'out.weight':'in.weight'} in.weight=2x2 out.bias=2", "\"out.weight\" is ambiguous"},
        {"{'last.weight':'0.weight'} 0.weight=2x2", "\"last.weight\" shares \"0.weight\""},
        {"{'last.weight':'0.weight','last.bias':'0.bias'} 0.weight=2x2 0.bias=2", "second name"},
        {"{'2.weight':'0.weight','2.bias':'0.bias'} 0.weight=3x2 0.bias=3", "\"2.weight\" takes 2"},
        {"{'2.weight':'a note'} 0.weight=2x2", "\"2.weight\" is named in the metadata"},
        {"{'0.bias':'a note'} 0.weight=2x2", "\"0.bias\" is named in the metadata"},
        {"{'2.bias':'0.bias'} 0.weight=2x2 0.bias=2", "\"2.bias\" is not the weight or bias"},
        {"{'2.weight':'0.bias'} 0.weight=2x2 0.bias=2", "\"2.weight\" is not the weight or bias"},
        {"{'table':'0.weight'} 0.weight=2x2", "\"table\" is not the weight or bias"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        REFUSED(import(cases[i][0], &RELU), NNB_BAD_FILE, cases[i][1]);
    imported(state_dict("{'0.weight':'a note','weight':'1'} 0.weight=2x2"), &RELU);
}

TEST(half_precisions_are_widened_exactly) {
    const uint16_t bits[] = {0x3c00, 0xc248, 0x0001, 0x7bff, 0xc049};
    nnb_spec spec = RELU;
    spec.type = type;
    const char *path =
        write_file("half", forge("{'weight':{'dtype':'F16','shape':[1,4],'data_offsets':[0,8]},"
                                 "'bias':{'dtype':'BF16','shape':[1],'data_offsets':[8,10]}}",
                                 bits, sizeof bits));
    assert_parameters_near(imported(path, &spec),
                           (double[]){-3.140625, 1, -3.140625, 0x1p-24, 65504}, 0);
}

TEST(a_third_partys_file_loads) {
    char path[4096];
    if (!getenv("NNBLAS_DATA_DIR"))
        skip();
    (void)snprintf(path, sizeof path, "%s/models/connect4.safetensors", getenv("NNBLAS_DATA_DIR"));
    nnb_spec spec = nnb_get_spec(imported(path, &RELU));
    assert_int_equal(spec.n_layers, 4);
    assert_memory_equal(spec.widths, ((size_t[]){42, 128, 64, 7}), 4 * sizeof(size_t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_go_in_natural_order_and_biases_are_optional),
        cmocka_unit_test(unlike_names_are_ordered_by_their_shapes_or_refused),
        cmocka_unit_test(what_is_not_understood_is_refused_by_name),
        cmocka_unit_test(shared_tensors_are_restored),
        cmocka_unit_test(a_tied_weight_keeps_its_own_bias),
        cmocka_unit_test(sharing_that_the_file_leaves_open_is_refused_by_name),
        cmocka_unit_test(half_precisions_are_widened_exactly),
        cmocka_unit_test(a_third_partys_file_loads),
    };
    return run_precisions(tests, COUNT(tests));
}
