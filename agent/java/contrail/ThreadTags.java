package contrail;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;

/** One thread's open scopes, and its window on the slot that the agent's signal handler reads. */
final class ThreadTags {
    // struct tag_slot, in longs
    private static final int CONTEXT_ID = 0;
    private static final int SPANS = 1;
    private static final int SPAN_SIZE = 4;
    private static final int SHOWN_SPAN = 9;

    private static final int FEWEST_SCOPES = 32;
    private static final int NO_SCOPE = -1;
    private static final int DEEPEST = 4096;

    private static final ThreadLocal<ThreadTags> CURRENT = new ThreadLocal<ThreadTags>() {
        @Override
        protected ThreadTags initialValue() {
            return new ThreadTags();
        }
    };

    /**
     * Scopes are used again in turn, so that entering allocates nothing. That is sound while each is closed once, in
     * order and on its own thread. After the first that is not, a late close could hit another's scope, so from then
     * on every scope is a new object.
     */
    private static volatile boolean recycling = true;

    private final Thread thread = Thread.currentThread();
    private final AtomicInteger fence = new AtomicInteger();

    /** Open scopes and closed ones. They are linked by their places, since a store of a reference costs a barrier. */
    private Context.Scope[] scopes = new Context.Scope[FEWEST_SCOPES];
    private int turn;
    private int innermost = NO_SCOPE;
    private int depth;

    /** Null without the agent, and on a thread to which the agent gives none. */
    private LongBuffer slot;
    private boolean askedForSlot;

    static ThreadTags current() {
        return CURRENT.get();
    }

    /** Null outside all scopes. */
    Context context() {
        leaveScopesClosedElsewhere();
        return innermost == NO_SCOPE ? null : scopes[innermost].context;
    }

    Context.Scope enter(Context context) {
        leaveScopesClosedElsewhere();
        Context.Scope scope = scopes[turn++ & (scopes.length - 1)];
        if (scope == null || scope.open || !recycling || depth == DEEPEST) scope = findScope();
        if (scope.context != context) scope.context = context;
        scope.outer = innermost;
        if (hasSlot()) {
            scope.idBefore = slot.get(CONTEXT_ID);
            scope.id = show(context);
        }
        scope.open = true;
        innermost = scope.place;
        depth++;
        return scope;
    }

    void close(Context.Scope scope) {
        if (thread != Thread.currentThread() || !scope.open || scope.place != innermost) {
            closeOutOfTurn(scope);
            return;
        }
        leave(scope);
        leaveScopesClosedElsewhere();
    }

    long setContextId(long id) {
        if (!hasSlot()) return 0;
        long before = slot.get(CONTEXT_ID);
        store(CONTEXT_ID, id);
        return before;
    }

    /** A sample may come between any two stores, so the span is filled in out of sight. */
    void setSpan(long traceHi, long traceLo, long spanId, long name) {
        if (!hasSlot()) return;
        int hidden = ~(int) slot.get(SHOWN_SPAN) & 1;
        int at = SPANS + hidden * SPAN_SIZE;
        slot.put(at, traceHi).put(at + 1, traceLo).put(at + 2, spanId).put(at + 3, name);
        store(SHOWN_SPAN, hidden);
    }

    /** In the place whose turn it was, or in the next that has no open scope. */
    private Context.Scope findScope() {
        if (depth == DEEPEST) forgetOuterHalf();
        if (depth > scopes.length / 2) scopes = Arrays.copyOf(scopes, 2 * scopes.length);
        int place = (turn - 1) & (scopes.length - 1);
        while (scopes[place] != null && scopes[place].open) place = turn++ & (scopes.length - 1);
        if (scopes[place] == null || !recycling) scopes[place] = new Context.Scope(this, place);
        return scopes[place];
    }

    private void closeOutOfTurn(Context.Scope scope) {
        if (recycling) recycling = false;
        if (!scope.open) return;
        if (thread != Thread.currentThread()) {
            scope.closedElsewhere = true;
            return;
        }
        while (scope.open) leave(scopes[innermost]);
        leaveScopesClosedElsewhere();
    }

    private void leaveScopesClosedElsewhere() {
        while (innermost != NO_SCOPE && scopes[innermost].closedElsewhere) leave(scopes[innermost]);
    }

    /** It must be the innermost. */
    private void leave(Context.Scope scope) {
        Context.Scope outer = scope.outer == NO_SCOPE ? null : scopes[scope.outer];
        scope.open = false;
        innermost = scope.outer;
        depth--;
        if (!hasSlot()) return;
        // The outer context may have another id by now. An id from setContextId comes back as it was.
        if (outer != null && scope.idBefore == outer.id) {
            outer.id = show(outer.context);
        } else {
            store(CONTEXT_ID, scope.idBefore);
        }
    }

    /** Scopes that are never closed must not fill the heap. */
    private void forgetOuterHalf() {
        Warning.SCOPES_LEAK.print();
        recycling = false;
        Context.Scope last = scopes[innermost];
        for (depth = 1; depth < DEEPEST / 2; depth++) last = scopes[last.outer];
        for (int place = last.outer; place != NO_SCOPE; place = scopes[place].outer) scopes[place].open = false;
        last.outer = NO_SCOPE;
        last.idBefore = 0;
    }

    private long show(Context context) {
        while (true) {
            long id = context.id;
            if (id == ContextIds.UNREGISTERED) id = ContextIds.register(context);
            long shown = id == ContextIds.NONE ? 0 : id;
            store(CONTEXT_ID, shown);
            if (context.id == id) return shown;
        }
    }

    /**
     * No Java code reads what is stored, so the JIT would be free to drop or move the store. It moves no access to
     * memory across an ordered one, and on x86-64 that costs no instruction.
     */
    private void store(int index, long value) {
        fence.lazySet(0);
        slot.put(index, value);
        fence.lazySet(0);
    }

    private boolean hasSlot() {
        return slot != null || (!askedForSlot && Agent.isPresent() && askForSlot());
    }

    private boolean askForSlot() {
        ByteBuffer bytes = Natives.tagSlot();
        if (bytes != null) slot = bytes.order(ByteOrder.nativeOrder()).asLongBuffer();
        askedForSlot = true; // last, so that the thread asks again after an Error
        return slot != null;
    }
}
