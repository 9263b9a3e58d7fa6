/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * This file implements the worker thread. Each device has one. It runs the jobs that must wait for
 * the firmware, so that neither an lcore nor the control thread has to.
 */

#include "private.h"

static void *
worker_main(void *arg)
{
	struct rdev_worker *worker = arg;

	pthread_mutex_lock(&worker->lock);
	for (;;) {
		struct rdev_job *job = TAILQ_FIRST(&worker->jobs);
		void (*run)(struct rdev_job *);

		if (job == NULL && worker->is_stopping)
			break;
		if (job == NULL) {
			pthread_cond_wait(&worker->has_job, &worker->lock);
			continue;
		}
		TAILQ_REMOVE(&worker->jobs, job, link);
		job->is_queued = false;
		run = job->run;
		worker->running = job;
		pthread_mutex_unlock(&worker->lock);
		run(job);
		pthread_mutex_lock(&worker->lock);
		worker->running = NULL;
		pthread_cond_broadcast(&worker->job_done);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

void
rdev_job_start(struct rdmadev *dev, struct rdev_job *job, void (*run)(struct rdev_job *))
{
	struct rdev_worker *worker = &dev->worker;

	pthread_mutex_lock(&worker->lock);
	if (!job->is_queued) {
		job->run = run;
		job->is_queued = true;
		TAILQ_INSERT_TAIL(&worker->jobs, job, link);
		pthread_cond_signal(&worker->has_job);
	}
	pthread_mutex_unlock(&worker->lock);
}

void
rdev_job_cancel(struct rdmadev *dev, struct rdev_job *job)
{
	struct rdev_worker *worker = &dev->worker;

	RDEV_MAY_WAIT(dev);
	pthread_mutex_lock(&worker->lock);
	for (;;) {
		if (job->is_queued)
			TAILQ_REMOVE(&worker->jobs, job, link);
		job->is_queued = false;
		if (worker->running != job || pthread_equal(pthread_self(), worker->thread))
			break;
		pthread_cond_wait(&worker->job_done, &worker->lock);
	}
	pthread_mutex_unlock(&worker->lock);
}

void
rdev_worker_init(struct rdev_worker *worker)
{
	*worker = (struct rdev_worker){.lock = PTHREAD_MUTEX_INITIALIZER,
				       .has_job = PTHREAD_COND_INITIALIZER,
				       .job_done = PTHREAD_COND_INITIALIZER};
	TAILQ_INIT(&worker->jobs);
}

int
rdev_worker_start(struct rdev_worker *worker)
{
	return rdev_thread_start(&worker->thread, "rdmadev-work", worker_main, worker);
}

void
rdev_worker_stop(struct rdev_worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	worker->is_stopping = true;
	pthread_cond_signal(&worker->has_job);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
}
