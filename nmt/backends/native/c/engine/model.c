// Takes the weights in the order in which weights.py lists them. One that the model lacks is NULL.
// Matrices are packed; the embedding tables and the vectors stay Python's, which keeps them alive.

#include "engine.h"

typedef struct {
    Model *model;
    const float *const *next;
} Loader;

static const float *next(Loader *loader) { return *loader->next++; }

static Matrix packed(Model *model, const float *weight, int64_t outputs, int64_t inputs, const int32_t *chosen) {
    if (!weight) return (Matrix){0};
    Matrix matrix = new_matrix(&model->pool, outputs, inputs, model->sizes.int8);
    if (!model->pool.failed) pack_matrix(&matrix, weight, chosen);
    return matrix;
}

static Matrix next_matrix(Loader *loader, int64_t outputs, int64_t inputs) {
    return packed(loader->model, next(loader), outputs, inputs, NULL);
}

static Norm next_norm(Loader *loader) {
    const float *gain = next(loader);
    return (Norm){gain, next(loader)};
}

static Embedding next_embedding(Loader *loader) {
    const float *table = next(loader);
    return (Embedding){table, next(loader)};
}

static Cell next_cell(Loader *loader, int64_t inputs, int64_t recurrent) {
    int64_t gates = 4 * loader->model->sizes.width;
    Cell cell;
    cell.input = next_matrix(loader, gates, inputs);
    cell.recurrent = next_matrix(loader, gates, recurrent);
    cell.gate_norm = next_norm(loader);
    cell.cell_norm = next_norm(loader);
    return cell;
}

static void load_weights(Model *model, const float *const *weights) {
    Loader *loader = &(Loader){model, weights};
    Sizes sizes = model->sizes;
    int64_t width = sizes.width;
    model->source_embedding = next_embedding(loader);
    for (int layer = 0; layer < sizes.encoder_layers; layer++) {
        for (int direction = 0; direction < sizes.directions; direction++)
            model->encoder[layer].cells[direction] = next_cell(loader, width, width);
        model->encoder[layer].merge = next_matrix(loader, width, sizes.directions * width);
    }
    model->encoder_norm = next_norm(loader);
    model->bridge = next_matrix(loader, sizes.decoder_layers * width, sizes.directions * width);

    model->target_embedding = next_embedding(loader);
    for (int layer = 0; layer < sizes.decoder_layers; layer++)
        model->decoder[layer] = layer ? next_cell(loader, 2 * width, width) : next_cell(loader, width, 2 * width);
    model->keys = next_matrix(loader, width, width);
    model->query = next_matrix(loader, width, width);
    model->vector = next(loader);
    model->coverage = next(loader);
    model->output = next_matrix(loader, width, 2 * width);
    model->decoder_norm = next_norm(loader);

    const float *table = next(loader);
    model->table = packed(model, table, sizes.pieces, width, NULL);
    model->common_table = packed(model, table, sizes.common, width, model->common);
}

EXPORT void engine_free(void *model) { free_pool(((Model *)model)->pool); }

// NULL if there is not enough memory.
EXPORT void *engine_new(const int32_t *sizes, const int32_t *common, const float *const *weights) {
    Pool pool = {0};
    Model *model = TAKE(&pool, Model, 1);
    if (!model) return NULL;
    *model = (Model){.pool = pool, .common = common};
    memcpy(&model->sizes, sizes, sizeof(Sizes));
    model->encoder = TAKE(&model->pool, EncoderLayer, model->sizes.encoder_layers);
    model->decoder = TAKE(&model->pool, Cell, model->sizes.decoder_layers);
    if (!model->pool.failed) load_weights(model, weights);
    if (!model->pool.failed) return model;
    engine_free(model);
    return NULL;
}
