#include "base/host.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

nnb_status nnbi_sum_failure(void) {
    return NNBI_FAIL(NNB_IO_ERROR, "the sum across ranks failed");
}

/* The host's own sum. Ranks may round it differently, unless it is exact: as it is where only one
 * term is not zero. */
static void add_up(nnbi_host *host, double *values, size_t count) {
    if (!nnbi_distributed(host))
        return;
    /* In our mode: a diverging fit sums infinities, which must not trap. */
    host->broken = host->broken || host->ranks.sum(values, count, host->ranks.context) != 0;
    for (size_t i = 0; host->broken && i < count; i++)
        values[i] = NAN;
}

void nnbi_follow_first_rank(nnbi_host *host, double *values, size_t count) {
    if (nnbi_distributed(host) && host->ranks.rank > 0)
        memset(values, 0, count * sizeof *values);
    add_up(host, values, count);
}

static bool has_same_bits_on_all(nnbi_host *host, const double *values, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash += nnbi_stream(i, nnbi_bits_of(values[i]));
    double own = (double)(hash >> 11), first = own;
    nnbi_follow_first_rank(host, &first, 1);
    double differing = own != first;
    add_up(host, &differing, 1);
    return differing == 0;
}

/* Ranks whose sums differed by one bit would drift apart, so all take rank 0's. A long sum is
 * quicker to compare than to send again. */
void nnbi_sum_ranks(nnbi_host *host, double *values, size_t count) {
    enum { LONG_SUM = 4096 };
    if (!nnbi_distributed(host))
        return;
    add_up(host, values, count);
    if (count < LONG_SUM || !has_same_bits_on_all(host, values, count))
        nnbi_follow_first_rank(host, values, count);
}

double nnbi_total(nnbi_host *host, double value) {
    nnbi_sum_ranks(host, &value, 1);
    return value;
}

/* Shows every rank's values to all, as a sum of ranks × count slots that are otherwise zero. With
 * a sign, `result` takes the extreme; without, the sum of the lower ranks. */
static void gather(nnbi_host *host, const double *values, double *result, size_t count,
                   double sign) {
    enum { SLOTS = 2048 };
    size_t rank = (size_t)host->ranks.rank, all = (size_t)host->ranks.size * count;
    for (size_t first = 0; nnbi_distributed(host) && first < all; first += SLOTS) {
        double slots[SLOTS];
        size_t used = nnbi_min(SLOTS, all - first);
        for (size_t i = 0; i < used; i++)
            slots[i] = (first + i) / count == rank ? values[(first + i) % count] : 0;
        add_up(host, slots, used);
        for (size_t i = 0; i < used; i++) {
            double *to = &result[(first + i) % count];
            if (sign * slots[i] > sign * *to)
                *to = slots[i];
            else if (sign == 0 && (first + i) / count < rank)
                *to += slots[i];
        }
    }
}

void nnbi_extreme_of_ranks(nnbi_host *host, double *values, size_t count, double sign) {
    gather(host, values, values, count, sign);
}

void nnbi_sum_lower_ranks(nnbi_host *host, const double *values, double *before, size_t count) {
    memset(before, 0, count * sizeof *before);
    gather(host, values, before, count, 0);
}

nnb_status nnbi_first_failure(nnbi_host *host, nnb_status status) {
    if (nnbi_total(host, status != NNB_OK) == 0)
        return NNB_OK;
    double first = status != NNB_OK ? host->ranks.rank : host->ranks.size;
    nnbi_extreme_of_ranks(host, &first, 1, -1);
    double letters[NNBI_MESSAGE_SIZE] = {0}; /* the status, then the message */
    if (first == host->ranks.rank) {
        const char *own = nnb_last_error();
        letters[0] = status;
        for (size_t i = 0; own[i]; i++)
            letters[i + 1] = (unsigned char)own[i];
    }
    add_up(host, letters, NNBI_MESSAGE_SIZE);
    if (host->broken)
        return nnbi_sum_failure();
    char message[NNBI_MESSAGE_SIZE] = "";
    for (size_t i = 1; i < NNBI_MESSAGE_SIZE; i++)
        message[i - 1] = (char)(unsigned char)letters[i];
    return NNBI_FAIL((nnb_status)letters[0], "rank %d: %s", (int)first, message);
}
