package contrail;

import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;

/** Every way to submit a task ends in {@link #execute}, on the submitting thread. */
final class PropagatingService extends AbstractExecutorService {
    private final ExecutorService service;

    PropagatingService(ExecutorService service) {
        this.service = service;
    }

    @Override
    public void execute(Runnable task) {
        service.execute(Context.current().wrap(task));
    }

    @Override
    public void shutdown() {
        service.shutdown();
    }

    @Override
    public List<Runnable> shutdownNow() {
        return service.shutdownNow();
    }

    @Override
    public boolean isShutdown() {
        return service.isShutdown();
    }

    @Override
    public boolean isTerminated() {
        return service.isTerminated();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return service.awaitTermination(timeout, unit);
    }

    /**
     * Overrides the default of Java 19, which would wait for ever on the common pool. On an older Java, a framework
     * may find it by reflection, and call it in place of {@link #shutdown}.
     */
    public void close() {
        try {
            if (service instanceof AutoCloseable) {
                ((AutoCloseable) service).close();
            } else {
                service.shutdown();
            }
        } catch (RuntimeException failure) {
            throw failure;
        } catch (Exception undeclared) {
            throw new IllegalStateException(undeclared);
        }
    }
}
