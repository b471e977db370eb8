package contrail;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.concurrent.atomic.AtomicInteger;

/** One thread's open scopes, and its window on the slot that the agent's signal handler reads. */
final class ThreadTags {
    // struct tag_slot, in longs
    private static final int CONTEXT_ID = 0;
    private static final int SPANS = 1;
    private static final int SPAN_SIZE = 4;
    private static final int SHOWN_SPAN = 9;

    private static final int RECYCLED_SCOPES = 32;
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
    private final Context.Scope[] recycled = new Context.Scope[RECYCLED_SCOPES];
    private int turn;
    private Context.Scope innermost;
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
        return innermost == null ? null : innermost.context;
    }

    Context.Scope enter(Context context) {
        leaveScopesClosedElsewhere();
        if (depth == DEEPEST) forgetOuterHalf();
        Context.Scope scope = nextScope();
        // A store of a reference costs a write barrier.
        if (scope.context != context) scope.context = context;
        if (scope.outer != innermost) scope.outer = innermost;
        if (hasSlot()) {
            scope.idBefore = slot.get(CONTEXT_ID);
            scope.id = show(context);
        }
        scope.open = true;
        innermost = scope;
        depth++;
        return scope;
    }

    void close(Context.Scope scope) {
        if (scope != innermost || thread != Thread.currentThread()) {
            closeOutOfTurn(scope);
            return;
        }
        leaveInnermost();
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

    private Context.Scope nextScope() {
        if (!recycling) return new Context.Scope(this);
        int index = turn++ & (RECYCLED_SCOPES - 1);
        Context.Scope scope = recycled[index];
        if (scope == null || scope.open) recycled[index] = scope = new Context.Scope(this);
        return scope;
    }

    private void closeOutOfTurn(Context.Scope scope) {
        if (recycling) recycling = false;
        if (!scope.open) return;
        if (thread != Thread.currentThread()) {
            scope.closedElsewhere = true;
            return;
        }
        while (scope.open) leaveInnermost();
        leaveScopesClosedElsewhere();
    }

    private void leaveScopesClosedElsewhere() {
        while (innermost != null && innermost.closedElsewhere) leaveInnermost();
    }

    private void leaveInnermost() {
        Context.Scope scope = innermost;
        Context.Scope outer = scope.outer;
        scope.open = false;
        innermost = outer;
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
        Context.Scope last = innermost;
        for (depth = 1; depth < DEEPEST / 2; depth++) last = last.outer;
        for (Context.Scope scope = last.outer; scope != null; scope = scope.outer) scope.open = false;
        last.outer = null;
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
        askedForSlot = true;
        ByteBuffer bytes = Natives.tagSlot();
        if (bytes != null) slot = bytes.order(ByteOrder.nativeOrder()).asLongBuffer();
        return slot != null;
    }
}
