#include "files.h"
#include "fixtures/table.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static nnb_model *loaded(const char *path) {
    nnb_model *net;
    OK(nnb_load(&net, path));
    return kept(net);
}

static nnb_status load_blob(blob b) {
    nnb_model *net = (nnb_model *)&b;
    nnb_status status = nnb_load_memory(&net, b.bytes, b.size);
    assert_true((status == NNB_OK) == (net != NULL));
    nnb_free(net);
    return status;
}

TEST(a_reload_predicts_the_same_bits_and_trains_on) {
    const char *path = temporary_path("model");
    for (int trial = 0; trial < 20; trial++) {
        nnb_model *net = random_network(4, 40, NNB_LINEAR);
        scale_randomly(net, NNB_INPUTS);
        scale_randomly(net, NNB_OUTPUTS);
        nnb_matrix x = dense(20, inputs_of(net), -1, 1), y = smooth_targets(x, outputs_of(net), 0);
        nnb_fit_options options = plain_descent(NNB_ADAM, 1, 4, 0.01);
        options.shuffle = 1;
        OK(nnb_fit(net, x, y, &options, NULL));
        OK(nnb_save(net, path));
        nnb_model *copy = loaded(path);
        NEAR(rms_difference(predictions(copy, x), predictions(net, x)), 0, 0);
        OK(nnb_fit(net, x, y, &options, NULL));
        OK(nnb_fit(copy, x, y, &options, NULL));
        assert_parameters_near(copy, parameters_of(net), 0);
    }
}

TEST(labels_are_kept) {
    const char *text = "\"色泽\" \\ <é>\n\xf0\x9f\x8d\x89";
    nnb_model *net = network("3-2", NNB_TANH, NNB_SOFTMAX);
    OK(nnb_set_label(net, NNB_INPUT_CATEGORY, 2, text));
    OK(nnb_set_label(net, NNB_OUTPUT_CLASS, 0, "gone"));
    OK(nnb_set_label(net, NNB_OUTPUT_CLASS, 0, NULL));
    nnb_model *copy = clone_of(net);
    assert_string_equal(nnb_get_label(copy, NNB_INPUT_CATEGORY, 2), text);
    assert_null(nnb_get_label(copy, NNB_INPUT_CATEGORY, 1));
    assert_null(nnb_get_label(copy, NNB_INPUT_CATEGORY, 3));
    assert_null(nnb_get_label(copy, NNB_OUTPUT_CLASS, 0));
    OK(nnb_set_label(net, NNB_NOTE, 0, memset(scratch(9 << 20, 1), 'x', 8 << 20)));
    REFUSED(nnb_save(net, temporary_path("long")), NNB_TOO_LARGE, "the limit");
}

static blob fixture(const char *name) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s.safetensors", FIXTURES, name);
    return file_contents(path);
}

/* fixtures/make.c wrote these with format version 1. They must open, whole, for ever. */
/* The model's predictions and error bars; the checkpoint's predictions, before and after resuming.
 */
static void check_fixtures(const char *model, const double expected[8], const char *checkpoint,
                           const double stopped_and_resumed[8]) {
    const double x[] = {0.25, 3, -0.5, 12};
    double y[4], std[4];
    nnb_model *net = loaded(write_file("old", fixture(model)));
    OK(nnb_predict_std(net, nnb_rows(x, 2, 2), nnb_rows(y, 2, 2), nnb_rows(std, 2, 2),
                       NNB_OBSERVATION, NULL));
    for (size_t i = 0; i < 4; i++) {
        NEAR(y[i], expected[i], 1e-10);
        NEAR(std[i], expected[4 + i], 1e-10);
    }
    assert_string_equal(nnb_get_label(net, NNB_INPUT_NAME, 1), "température");
    int outside[2];
    OK(nnb_outside_range(net, nnb_rows(x, 2, 2), nnb_rows(outside, 2, 1)));
    assert_true(outside[0] == 0 && outside[1] == 2);

    net = loaded(write_file("old", fixture(checkpoint)));
    double table[FIXTURE_ROWS][4];
    fixture_table(table);
    nnb_matrix all = nnb_rows(table[0], FIXTURE_ROWS, 4);
    nnb_fit_options options = NNB_FIT_DEFAULTS;
    options.resume = 1;
    for (size_t stage = 0; stage < 2; stage++) {
        for (size_t i = 0; i < 4; i++)
            NEAR(element(predictions(net, nnb_rows(x, 2, 2)), i / 2, i % 2),
                 stopped_and_resumed[4 * stage + i], 1e-4);
        if (stage == 0)
            OK(nnb_fit(net, columns(all, 0, 2), columns(all, 2, 2), &options, NULL));
    }
}

TEST(files_of_each_version_keep_their_outputs) {
    check_fixtures("model-v1",
                   (const double[]){0.8460775147761, -0.3509980481763, -1.703107748505,
                                    -7.347235216238, 0.128929300156, 0.1077895780776,
                                    0.4568743764949, 0.6523391195355},
                   "checkpoint-v1",
                   (const double[]){1.588702, -0.7925398, 2.948078, -0.4903224, 1.515338,
                                    -0.7514004, 2.969908, -0.9618312});
    check_fixtures("model-v2",
                   (const double[]){0.9177712352815, -0.3382985664587, -1.998877638727,
                                    -7.726221679861, 0.2377072757997, 0.04113047608424,
                                    1.752287741204, 3.37083136273},
                   "checkpoint-v2",
                   (const double[]){1.694376, -0.7641669, 3.212073, -0.2588752, 1.5156, -0.7115715,
                                    3.199224, -0.9941982});
}

TEST(a_file_cut_at_any_byte_or_with_damaged_data_is_refused) {
    static const char *const names[] = {"model-v1", "checkpoint-v1", "model-v2", "checkpoint-v2"};
    for (size_t i = 0; i < COUNT(names); i++) {
        blob whole = fixture(names[i]);
        uint64_t header;
        memcpy(&header, whole.bytes, 8);
        for (size_t size = 0; size < whole.size; size++)
            assert_int_equal(load_blob((blob){whole.bytes, size}), NNB_BAD_FILE);
        assert_int_equal(load_blob((blob){whole.bytes, whole.size + 1}), NNB_BAD_FILE);
        for (size_t at = 0; at < whole.size; at += draw_size(1, 5)) {
            char flip = (char)(1 << draw_size(0, 7));
            whole.bytes[at] = (char)(whole.bytes[at] ^ flip);
            nnb_status status = load_blob(whole);
            assert_true(status == NNB_BAD_FILE || (status == NNB_OK && at >= 8 && at < 8 + header));
            whole.bytes[at] = (char)(whole.bytes[at] ^ flip);
        }
    }
}

/* The first `from` in a fixture's header becomes `to`, which is as long. */
static blob edited(const char *name, const char *from, const char *to) {
    blob b = fixture(name);
    char *at = strstr(b.bytes + 8, from);
    assert_non_null(at);
    memcpy(at, to, strlen(from));
    return b;
}

/* A fixture without its checksum, and with a double tensor's first value changed. */
static blob with_value(const char *name, const char *tensor, double value) {
    blob b = edited(name, "crc32", "other");
    uint64_t header;
    memcpy(&header, b.bytes, 8);
    const char *offsets = strstr(strstr(b.bytes + 8, tensor), "data_offsets\":[") + 15;
    memcpy(b.bytes + 8 + header + strtoul(offsets, NULL, 10), &value, sizeof value);
    return b;
}

TEST(inconsistent_files_are_refused_with_the_cause) {
    REFUSED(load_blob(edited("model-v1", "\"nnblas\":\"1", "\"nnblas\":\"3")), NNB_BAD_FILE,
            "format version 3");
    REFUSED(load_blob(edited("model-v1", "\"nnblas\":", "\"others\":")), NNB_BAD_FILE,
            "nnb_import");
    REFUSED(load_blob(edited("model-v1", "tanh", "tang")), NNB_BAD_FILE, "\"tang\" is unknown");
    REFUSED(load_blob(edited("model-v1", "tanh", "step")), NNB_BAD_FILE, "step");
    REFUSED(load_blob(edited("model-v1", "activations", "activators_")), NNB_BAD_FILE,
            "activations");
    REFUSED(load_blob(edited("model-v1", "2.bias", "2.bids")), NNB_BAD_FILE,
            "\"2.bias\" is missing");
    REFUSED(load_blob(edited("model-v1", "input_lowest", "input_newest")), NNB_BAD_FILE,
            "not part of the model");
    REFUSED(load_blob(edited("model-v1", "[2,3]", "[3,2]")), NNB_BAD_FILE,
            "takes 2 inputs after a layer of 3");
    REFUSED(load_blob(edited("model-v1", "[17,17]", "[289,1]")), NNB_BAD_FILE, "error bars");
    REFUSED(load_blob(edited("model-v1", "null,", "     ")), NNB_BAD_FILE, "input_names");
    REFUSED(load_blob(edited("model-v1", "F64", "I64")), NNB_BAD_FILE, "is I64");
    REFUSED(load_blob(with_value("model-v1", "0.weight", NAN)), NNB_BAD_FILE, "holds NaN");
    REFUSED(load_blob(with_value("model-v1", "input_scale", 0)), NNB_BAD_FILE, "not positive");
    REFUSED(load_blob(with_value("checkpoint-v1", "batch_size", 0)), NNB_BAD_FILE, "out of range");
    REFUSED(load_blob(with_value("checkpoint-v1", "training.solver", 4)), NNB_BAD_FILE,
            "out of range");
    REFUSED(load_blob(forge("[]", NULL, 0)), NNB_BAD_FILE, "not a JSON object");
}

/* Runs `act` in a child under a limit, and returns how the child ended. */
static int under_limit(int resource, rlim_t limit, int (*act)(const void *), const void *argument) {
    pid_t child = fork();
    if (child == 0) {
        if (limit != RLIM_INFINITY)
            setrlimit(resource, &(struct rlimit){limit, limit});
        _exit(act(argument));
    }
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    return ending;
}

static int is_not_refused(const void *b) {
    return load_blob(*(const blob *)b) != NNB_BAD_FILE;
}

TEST(vast_claims_are_refused_within_a_gigabyte) {
    blob claims[] = {
        {"\0\0\0\0\0\1\0\0{}", 10},
        forge("{'__metadata__':{'nnblas':'1','activations':'[\\'linear\\']'},"
              "'0.weight':{'dtype':'F32','shape':[1000000,1000000],'data_offsets':[0,4000000000000]"
              "}}",
              NULL, 16),
        forge("{'__metadata__':{'nnblas':'1','activations':'[\\'linear\\']'},"
              "'0.weight':{'dtype':'F32','shape':[1000000,1000000],'data_offsets':[0,16]}}",
              NULL, 16),
        forge(memset(scratch(1 << 20, 1), '[', 1000000), NULL, 0),
        forge(memset(scratch(10 << 20, 1), ' ', 9 << 20), NULL, 0)};
    for (size_t i = 0; i < COUNT(claims); i++)
        assert_int_equal(under_limit(RLIMIT_AS,
                                     SANITIZED || getenv("EMULATED") ? RLIM_INFINITY : 1 << 30,
                                     is_not_refused, &claims[i]),
                         0);
}

static int saves_large_model(const void *path) {
    return nnb_save(network("300-300", NNB_TANH, NNB_LINEAR), path) != NNB_IO_ERROR;
}

static int saves_without_signal(const void *path) {
    return signal(SIGXFSZ, SIG_IGN) == SIG_ERR || saves_large_model(path);
}

static int entries_in(const char *folder) {
    DIR *listing = opendir(folder);
    int count = -2;
    while (listing && readdir(listing))
        count++;
    return listing && closedir(listing) == 0 ? count : -1;
}

/* A limit on file size makes write() fail, as a full disk does, or kills the writer in mid-save. */
TEST(a_failed_or_killed_save_leaves_the_old_file) {
    assert_int_equal(mkdir(temporary_path("disk"), 0700), 0);
    const char *path = temporary_path("disk/model");
    nnb_model *old = network("2-2", NNB_TANH, NNB_LINEAR);
    OK(nnb_save(old, path));
    assert_int_equal(under_limit(RLIMIT_FSIZE, 50000, saves_without_signal, path), 0);
    assert_true(identical(loaded(path), old));
    assert_int_equal(entries_in(temporary_path("disk")), 1);
    assert_true(WIFSIGNALED(under_limit(RLIMIT_FSIZE, 50000, saves_large_model, path)));
    assert_true(identical(loaded(path), old));
}

TEST(a_save_keeps_links_and_permissions) {
    const char *path = temporary_path("private"), *link = temporary_path("link");
    nnb_model *net = network("2-2", NNB_TANH, NNB_LINEAR);
    OK(nnb_save(network("3-2", NNB_TANH, NNB_LINEAR), path));
    assert_int_equal(chmod(path, 0640) | symlink(path, link), 0);
    OK(nnb_save(net, link));
    struct stat about;
    assert_true(stat(path, &about) == 0 && (about.st_mode & 0777) == 0640 &&
                identical(loaded(path), net));
    REFUSED(nnb_save(net, temporary_path("no/such/folder")), NNB_IO_ERROR, "no/such/folder");
    REFUSED(nnb_save(net, temporary_path("")), NNB_IO_ERROR, "cannot write");
    size_t size;
    REFUSED(nnb_save_memory(net, &about, 8, &size), NNB_BAD_ARGUMENT, "the buffer has 8 bytes");
    REFUSED(nnb_load(&net, temporary_path("missing")), NNB_IO_ERROR, "cannot open");
    REFUSED(nnb_load(&net, temporary_path("")), NNB_IO_ERROR, "not a regular file");
}

/* Python's safetensors writes tensors in an order of its own, and keeps the metadata. */
TEST(tensors_in_another_order_are_not_damage) {
    blob b = fixture("model-v1");
    uint64_t header;
    memcpy(&header, b.bytes, 8);
    char *places[2]; /* of two tensors of one size */
    for (int i = 0; i < 2; i++)
        places[i] =
            strstr(strstr(b.bytes + 8, i ? "input_offset" : "output_scale"), "data_offsets") + 15;
    char *data[] = {b.bytes + 8 + header + strtoul(places[0], NULL, 10),
                    b.bytes + 8 + header + strtoul(places[1], NULL, 10)};
    for (int i = 0; i < 16; i++) {
        char byte = data[0][i];
        data[0][i] = data[1][i];
        data[1][i] = byte;
    }
    REFUSED(load_blob(b), NNB_BAD_FILE, "damaged");
    char *names[] = {strstr(b.bytes + 8, "input_offset"), strstr(b.bytes + 8, "output_scale")};
    memcpy(names[0], "output_scale", strlen("output_scale"));
    memcpy(names[1], "input_offset", strlen("input_offset"));
    assert_true(identical(loaded(write_file("reordered", b)),
                          loaded(write_file("v1", fixture("model-v1")))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reload_predicts_the_same_bits_and_trains_on),
        cmocka_unit_test(labels_are_kept),
        cmocka_unit_test(files_of_each_version_keep_their_outputs),
        cmocka_unit_test(a_file_cut_at_any_byte_or_with_damaged_data_is_refused),
        cmocka_unit_test(inconsistent_files_are_refused_with_the_cause),
        cmocka_unit_test(vast_claims_are_refused_within_a_gigabyte),
        cmocka_unit_test(a_failed_or_killed_save_leaves_the_old_file),
        cmocka_unit_test(a_save_keeps_links_and_permissions),
        cmocka_unit_test(tensors_in_another_order_are_not_damage),
    };
    return run_precisions(tests, COUNT(tests));
}
