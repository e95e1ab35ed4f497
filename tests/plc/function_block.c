/* Runs one instance of the Billetscan function block, as compiled by matiec's iec2c, for function_block.py. */
#include <string.h>
#include "iec_std_lib.h"
#include "accessor.h"
#include "POUS.h"
#include "POUS.c"

TIME __CURRENT_TIME;
static BILLETSCAN_data__ block;

typedef struct {
    uint16_t rx[124], tx[24];
    int32_t time_ms, travel_mm, steel_at_reference, steel_at_gun, gun_lead_mm;
    int32_t inspecting, billet, new_verdict, verdict_billet, verdict_good, mark_missed, missed_billet, guns[4];
} Signals;

void reset_block(void) {
    memset(&block, 0, sizeof block);
    BILLETSCAN_init__(&block, 0);
}

void run_scan(Signals *signals) {
    __CURRENT_TIME.tv_sec = signals->time_ms / 1000;
    __CURRENT_TIME.tv_nsec = signals->time_ms % 1000 * 1000000;
    for (int i = 0; i < 124; i++) block.RX.value.table[i].value = signals->rx[i];
    block.TRAVELMM.value = signals->travel_mm;
    block.STEELATREFERENCE.value = signals->steel_at_reference;
    block.STEELATGUN.value = signals->steel_at_gun;
    block.GUNLEADMM.value = signals->gun_lead_mm;
    BILLETSCAN_body__(&block);
    for (int i = 0; i < 24; i++) signals->tx[i] = block.TX.value.table[i].value;
    for (int i = 0; i < 4; i++) signals->guns[i] = block.GUN.value.table[i].value;
    signals->inspecting = block.INSPECTING.value;
    signals->billet = block.BILLET.value;
    signals->new_verdict = block.NEWVERDICT.value;
    signals->verdict_billet = block.VERDICTBILLET.value;
    signals->verdict_good = block.VERDICTGOOD.value;
    signals->mark_missed = block.MARKMISSED.value;
    signals->missed_billet = block.MISSEDBILLET.value;
}
